// Waits for Nova to finish building a server, or to report a fault.
import type { Cloud, Server } from '../../../openstack/index.js';
import type { Pin } from '../../../protocol/pin.js';
import type { ResolvedTemplate } from '../../../protocol/resolved-template.js';
import type { Owner } from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { NO_NEWS, watchServer } from '../../nova/poll.js';
import { readServerById, withFault } from '../../nova/read.js';
import { activityNow } from '../../support/clock.js';
import { pollUntil } from '../../support/poll-until.js';
import { explainFault } from '../explain.js';
import { serverViewOf, type ServerView } from '../health.js';
import { digestOf } from '../sighting.js';
import { readServer } from './server.js';

export interface BuildWait {
  pin: Pin;
  id: string;
  owner: Owner;
  /** When Nova accepted the create, by the cloud's clock. Absent for a server that was discovered. */
  cloudTimeMs?: number;
  untilMs: number;
  /** What the server was built with. */
  parts?: Pick<ResolvedTemplate, 'networkIds' | 'serverGroupId'> & { volumeId?: string; hasParts?: boolean };
  /** A later step connects to the server, and Nova may show it as ACTIVE before it shows its addresses. */
  needsAddress?: boolean;
}

/** Returns when the server has left BUILD, or else with a fresh read at `untilMs`. */
export async function pollForFault(context: ActivityContext, wait: BuildWait): Promise<ServerView> {
  const { pin, id, owner, cloudTimeMs, untilMs } = wait;
  let watch = cloudTimeMs ? watchServer(id, 'build', cloudTimeMs) : undefined;
  const finished = await pollUntil(untilMs, async () => {
    // The cloud is opened for each poll, so that a long wait picks up changed credentials.
    const cloud = await context.open(pin);
    const server = await (watch ? watch(cloud) : readServerById(cloud, id));
    if (server === NO_NEWS) return undefined;
    watch ??= watchServer(id, 'build', Date.parse(server?.createdAt ?? '') || activityNow());
    const view = serverViewOf(id, await withFault(cloud, server), owner);
    if (view.building || (wait.needsAddress && !view.trouble && view.addresses.length === 0)) return undefined;
    // Neither the advice nor the digest is worth holding the build up for.
    return { ...view, ...(await annotate(cloud, server, view, wait).catch(() => undefined)) };
  });
  // A server that times out is deleted, so a timeout rests on a read by id and not on a filtered list.
  return finished ?? readServer(context, pin, id, owner);
}

async function annotate(
  cloud: Cloud,
  server: Server | undefined,
  { trouble }: ServerView,
  { parts }: BuildWait,
): Promise<Partial<ServerView>> {
  if (!parts) return {};
  if (trouble?.fault) return { advice: await explainFault(cloud, trouble.fault, parts) };
  if (trouble || !server) {
    return {
      advice: {
        reason: 'BuildFailed',
        remedy: `The cloud gave no fault. See what was done to it with openstack server event list.`,
      },
    };
  }
  const volume = parts.volumeId ? await cloud.volume.getVolume(parts.volumeId) : undefined;
  const ports = parts.hasParts ? await cloud.network.listPorts({ deviceId: server.id }) : undefined;
  return { digest: digestOf(server, volume, ports) };
}
