// ResourceState one server, and when to confirmListedServer that it is gone.
import { setTimeout } from 'node:timers/promises';
import type { Cloud, Server } from '../../openstack/index.js';
import { Batcher } from '../support/batcher.js';
import { Failure } from '../support/failures.js';
import { memoize } from '../support/memoize.js';
import { isWorthAList, listAllServers } from './list.js';

/** Nova saves the ERROR status just before it saves the fault. */
const FAULT_LAG_MS = 500;
/** A batch of reads starts after a lull of `quietEach` per caller, up to `quiet`, or else after `longest`. */
const GATHER_MS = { quietEach: 100, quiet: 500, longest: 2500 };

/** Undefined only on Nova's own word that it is gone, while its list works and agrees. */
export async function readServerById(cloud: Cloud, id: string): Promise<Server | undefined> {
  const server = await cloud.compute.getServer(id);
  if (server?.partial) throw new Failure('CloudUnavailable', `Nova cannot reach the cell of server ${id}.`);
  if (server && server.status !== 'DELETED') return isReleased(server) ? undefined : server;
  const listed = (await listAllServers(cloud)).find((candidate) => candidate.id === id);
  if (!listed || listed.status === 'DELETED') return listed;
  throw new Failure('CloudUnavailable', `Nova says that server ${id} is gone, but lists it as ${listed.status}.`);
}

/** Takes a list's word for a server that it shows whole. Absence from a list says nothing, so then it asks by id. */
export async function confirmListedServer(
  cloud: Cloud,
  id: string,
  listed: Server | undefined,
): Promise<Server | undefined> {
  if (listed && isReleased(listed)) return undefined;
  return !listed || listed.partial || listed.status === 'DELETED' ? readServerById(cloud, id) : listed;
}

/** A list can lack the fault, so a failed server is read by id. */
export async function withFault(cloud: Cloud, server: Server | undefined): Promise<Server | undefined> {
  for (const pauseMs of [0, FAULT_LAG_MS]) {
    if (server?.status !== 'ERROR' || server.fault) break;
    await setTimeout(pauseMs);
    server = await readServerById(cloud, server.id);
  }
  return server;
}

/** The more have come, the likelier that more will: a pool's members are told to go in waves. */
function gatheredAtMs(askedAtMs: number[]): number {
  const quietMs = Math.min(GATHER_MS.quiet, askedAtMs.length * GATHER_MS.quietEach);
  return Math.min(Math.max(...askedAtMs) + quietMs, Math.min(...askedAtMs) + GATHER_MS.longest);
}

const gatheringOf = memoize((cloud: Cloud) => {
  const list = async ({ length }: number[]): Promise<Server[]> =>
    isWorthAList(cloud, length) ? cloud.compute.listServers() : [];
  return new Batcher(list, gatheredAtMs);
});

/** As fresh as `readServerById`, but many who ask at once share one list. */
export async function readServerBatched(cloud: Cloud, id: string): Promise<Server | undefined> {
  const listed = (await gatheringOf(cloud).add(performance.now())).find((server) => server.id === id);
  return confirmListedServer(cloud, id, listed);
}

/**
 * Nova shows DELETED a moment before it drops the record, and with it the metadata and the claim on the quota.
 * A soft-deleted server is out of the project's lists and quota, and only waits to be reclaimed.
 */
function isReleased({ status, metadata }: Server): boolean {
  return (status === 'DELETED' && Object.keys(metadata).length === 0) || status === 'SOFT_DELETED';
}
