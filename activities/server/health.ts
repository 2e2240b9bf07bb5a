import { setTimeout } from 'node:timers/promises';
import type { Cause } from '../../model/reasons.js';
import type { Address } from '../../model/status.js';
import type { Cloud, Server } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, stampFromMetadata, type Owner } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { activityNow } from '../support/clock.js';
import { pollUntil } from '../support/wrap-activity.js';
import { listAllServers, isBeingDeleted } from '../nova/list.js';
import { watchServer, NO_NEWS, type ServerWatch } from '../nova/poll.js';
import { readServerById } from '../nova/read.js';

const STOPPED = new Set(['SHUTOFF', 'SUSPENDED', 'PAUSED', 'SHELVED', 'SHELVED_OFFLOADED', 'RESCUE']);
/** Nova saves ERROR just before the fault that goes with it. */
const FAULT_LAG_MS = 500;
const OVER_QUOTA = 413;

export interface ServerView {
  status: string;
  building: boolean;
  addresses: Address[];
  trouble?: Cause;
  /** Nova's second look at the quota, after scheduling, failed it. */
  overQuota?: boolean;
}

/** What is wrong with a server that should be running, if anything. */
export function diagnoseServer(id: string, server: Server | undefined, owner: Owner): Cause | undefined {
  if (!server) return { reason: 'ServerGone', message: `Server ${id} was deleted, and not by Muster.` };
  const stamp = stampFromMetadata(server.metadata);
  if (!stamp) {
    const remedy = 'Muster will not touch it again. Run muster delete to end this workflow; the server stays.';
    return { reason: 'ForeignOwner', message: `Server ${id} has lost its muster: metadata.`, remedy };
  }
  if (!isSameOwner(stamp, owner)) {
    return { reason: 'ForeignOwner', message: `Server ${id} now belongs to installation ${stamp.installation}.` };
  }
  if (isBeingDeleted(server)) {
    const remedy = "It counts against the quota until it is gone. If that takes long, ask the cloud's operator.";
    return { reason: 'ServerStopped', message: `Server ${id} is being deleted, and not by Muster.`, remedy };
  }
  if (server.status === 'ERROR')
    return { reason: 'ServerError', message: `Server ${id} is in ERROR.`, fault: server.fault?.message };
  return STOPPED.has(server.status)
    ? { reason: 'ServerStopped', message: `Server ${id} is ${server.status}.` }
    : undefined;
}

function viewOf(id: string, server: Server | undefined, owner: Owner): ServerView {
  const trouble = diagnoseServer(id, server, owner);
  const status = server && isBeingDeleted(server) ? 'being deleted' : (server?.status ?? 'gone');
  const building = !trouble && (status === 'BUILD' || status === 'UNKNOWN');
  return {
    status,
    building,
    addresses: server?.addresses ?? [],
    trouble,
    overQuota: server?.fault?.code === OVER_QUOTA,
  };
}

/** A list can lack the fault, so a failed server is read by id. */
async function withFault(cloud: Cloud, server: Server | undefined): Promise<Server | undefined> {
  for (const pauseMs of [0, FAULT_LAG_MS]) {
    if (server?.status !== 'ERROR' || server.fault) break;
    await setTimeout(pauseMs);
    server = await readServerById(cloud, server.id);
  }
  return server;
}

interface BuildWait {
  pin: Pin;
  id: string;
  owner: Owner;
  /** Absent for a server that was found, not made. */
  cloudTimeMs?: number;
  untilMs: number;
}

export interface HealthActivities {
  readServer(pin: Pin, id: string, owner: Owner): Promise<ServerView>;
  /** Returns when the server has left BUILD, or with a good read at `untilMs`. */
  pollForFault(wait: BuildWait): Promise<ServerView>;
  probeCloud(pin: Pin): Promise<void>;
}

export function healthActivities(context: ActivityContext): HealthActivities {
  async function readServer(pin: Pin, id: string, owner: Owner): Promise<ServerView> {
    const cloud = await context.open(pin);
    return viewOf(id, await withFault(cloud, await readServerById(cloud, id)), owner);
  }

  return {
    readServer,

    async pollForFault({ pin, id, owner, cloudTimeMs, untilMs }) {
      let nextLook: ServerWatch | undefined = cloudTimeMs ? watchServer(id, 'build', cloudTimeMs) : undefined;
      const built = await pollUntil(untilMs, async () => {
        // Opened at each look, so that a long wait picks up changed credentials.
        const cloud = await context.open(pin);
        const server = await (nextLook ? nextLook(cloud) : readServerById(cloud, id));
        if (server === NO_NEWS) return undefined;
        nextLook ??= watchServer(id, 'build', Date.parse(server?.createdAt ?? '') || activityNow());
        const view = viewOf(id, await withFault(cloud, server), owner);
        return view.building ? undefined : view;
      });
      // A timeout costs the server, so it does not rest on a list's filter.
      return built ?? readServer(pin, id, owner);
    },

    async probeCloud(pin) {
      await listAllServers(await context.open(pin));
    },
  };
}
