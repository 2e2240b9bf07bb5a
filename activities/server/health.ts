// Judges a server's health from what Nova shows.
import type { Cause } from '../../model/reasons.js';
import type { Address } from '../../model/status.js';
import type { Server } from '../../openstack/index.js';
import { isSameOwner, stampFromMetadata, type Owner } from '../../protocol/stamp.js';
import { isBeingDeleted } from '../nova/list.js';
import type { Advice } from './explain.js';
import type { Inspection } from './inspect.js';

/** Each status of a server that does not run, and the verb of `openstack server` that ends it. */
const STOPPED: Record<string, string> = {
  SHUTOFF: 'start',
  SUSPENDED: 'resume',
  PAUSED: 'unpause',
  SHELVED: 'unshelve',
  SHELVED_OFFLOADED: 'unshelve',
  RESCUE: 'unrescue',
};
const OVER_QUOTA = 413;

export interface ServerView {
  status: string;
  building: boolean;
  addresses: Address[];
  zone?: string;
  flavor?: string;
  /** What is wrong with the server, if anything. */
  trouble?: Cause;
  /** Nova checks the quota again after scheduling, and that check failed the server. */
  overQuota?: boolean;
  /** For a build that has failed. */
  advice?: Advice;
  /** For a build that has succeeded: the digest of its first sighting. */
  digest?: string;
  inspection?: Inspection;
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
  const verb = STOPPED[server.status];
  const remedy = `Start it again with: openstack server ${verb} ${id}. Muster leaves it as it is.`;
  return verb ? { reason: 'ServerStopped', message: `Server ${id} is ${server.status}.`, remedy } : undefined;
}

export function serverViewOf(id: string, server: Server | undefined, owner: Owner): ServerView {
  const trouble = diagnoseServer(id, server, owner);
  const status = server && isBeingDeleted(server) ? 'being deleted' : (server?.status ?? 'gone');
  const building = !trouble && (status === 'BUILD' || status === 'UNKNOWN');
  return {
    status,
    building,
    addresses: server?.addresses ?? [],
    zone: server?.zone,
    flavor: server?.flavor.name ?? server?.flavor.id,
    trouble,
    overQuota: server?.fault?.code === OVER_QUOTA,
  };
}
