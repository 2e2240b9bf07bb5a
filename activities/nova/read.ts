// Reading one server, and deciding when it is really gone.
import { setTimeout } from 'node:timers/promises';
import type { Cloud, Server } from '../../openstack/index.js';
import { Batcher } from '../support/batcher.js';
import { Failure } from '../support/failures.js';
import { memoize } from '../support/memoize.js';
import { isListed, isWorthAList, listAllServers } from './list.js';

/** Nova saves the ERROR status just before it saves the fault. */
const FAULT_LAG_MS = 500;
/** A batch of reads starts after a lull of `quietEach` per caller, up to `quiet`, or else after `longest`. */
const BATCH_MS = { quietEach: 100, quiet: 500, longest: 2500 };
/** The first reads of a burst wait for no batch, so that the cloud has deletes to work on while the others gather. */
const UNBATCHED_READS = 3;

/** Returns undefined only if Nova says that the server is gone, and a complete list agrees. */
export async function readServerById(cloud: Cloud, id: string): Promise<Server | undefined> {
  const server = await cloud.compute.getServer(id);
  if (server?.partial) throw new Failure('CloudUnavailable', `Nova cannot reach the cell of server ${id}.`);
  if (server && server.status !== 'DELETED') return isReleased(server) ? undefined : server;
  if (!(await isListed(cloud, id))) return undefined;
  const listed = (await listAllServers(cloud)).find((candidate) => candidate.id === id);
  if (!listed || listed.status === 'DELETED') return listed;
  throw new Failure('CloudUnavailable', `Nova says that server ${id} is gone, but lists it as ${listed.status}.`);
}

/** Trusts a list that shows the server in full. Absence from a list proves nothing, so then it reads by id. */
export async function confirmListedServer(
  cloud: Cloud,
  id: string,
  listed: Server | undefined,
): Promise<Server | undefined> {
  if (listed && isReleased(listed)) return undefined;
  return !listed || listed.partial || listed.status === 'DELETED' ? readServerById(cloud, id) : listed;
}

/** A list can lack the fault, so a server in ERROR without one is read again by id. */
export async function withFault(cloud: Cloud, server: Server | undefined): Promise<Server | undefined> {
  for (const pauseMs of [0, FAULT_LAG_MS]) {
    if (server?.status !== 'ERROR' || server.fault) break;
    await setTimeout(pauseMs);
    server = await readServerById(cloud, server.id);
  }
  return server;
}

/** The more callers have asked, the likelier that more will follow: a pool deletes its members in waves. */
function batchDueAtMs(askedAtMs: number[]): number {
  const quietMs = Math.min(BATCH_MS.quiet, askedAtMs.length * BATCH_MS.quietEach);
  return Math.min(Math.max(...askedAtMs) + quietMs, Math.min(...askedAtMs) + BATCH_MS.longest);
}

const batchedReadsOf = memoize((cloud: Cloud) => {
  const list = async ({ length }: number[]): Promise<Server[]> =>
    isWorthAList(cloud, length) ? cloud.compute.listServers() : [];
  return new Batcher(list, batchDueAtMs);
});

const burstOf = memoize(() => ({ reads: 0, lastAtMs: 0 }));

/** Counts this read, and says whether it is one of the first after a rest. */
function beginsBurst(cloud: Cloud): boolean {
  const burst = burstOf(cloud);
  burst.reads = performance.now() - burst.lastAtMs > BATCH_MS.longest ? 1 : burst.reads + 1;
  burst.lastAtMs = performance.now();
  return burst.reads <= UNBATCHED_READS;
}

/** As fresh as `readServerById`, but many callers at once share one list. */
export async function readServerBatched(cloud: Cloud, id: string): Promise<Server | undefined> {
  if (beginsBurst(cloud)) return readServerById(cloud, id);
  const listed = (await batchedReadsOf(cloud).add(performance.now())).find((server) => server.id === id);
  return confirmListedServer(cloud, id, listed);
}

/**
 * Nova shows DELETED a moment before it drops the record, and with it the metadata and the use of quota.
 * A soft-deleted server is out of the project's lists and quota, and only waits to be reclaimed.
 */
function isReleased({ status, metadata }: Server): boolean {
  return (status === 'DELETED' && Object.keys(metadata).length === 0) || status === 'SOFT_DELETED';
}
