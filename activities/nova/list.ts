// Complete lists, shared by all who ask at once.
import type { ResourceKind } from '../../model/template.js';
import type { Cloud, FloatingIp, Server, Volume } from '../../openstack/index.js';
import { stampFromDescription, stampFromMetadata, type StampedResource } from '../../protocol/stamp.js';
import { Batcher, memoize, type LastBatch } from '../support/batcher.js';
import { Failure } from '../support/failures.js';

/** Keeps a stream of callers, such as many lost creates, from listing without a break. */
const afterBreak = (_callers: unknown, last: LastBatch): number => last.endedAtMs + Math.min(2000, 3 * last.tookMs);

/** A read by id costs the cloud about as much as this many servers in a list. */
const LISTED_PER_READ = 10;
const FEWEST_TO_SHARE = 4;

/** How many servers the last complete list had. */
const sizes = new WeakMap<Cloud, number>();

const listsOf = memoize((cloud: Cloud) => ({
  servers: new Batcher<void, Server[]>(() => listOldestFirst(cloud), afterBreak),
  volumes: new Batcher<void, Volume[]>(
    async () => ((await cloud.has('volume')) ? cloud.volume.listVolumes() : []),
    afterBreak,
  ),
  addresses: new Batcher<void, FloatingIp[]>(
    async () => ((await cloud.has('network')) ? cloud.network.listFloatingIps() : []),
    afterBreak,
  ),
}));

/** Every server of the project, oldest first, from a list that began after this call. Fails if some may be missing. */
export function listAllServers(cloud: Cloud): Promise<Server[]> {
  return listsOf(cloud).servers.add();
}

/** Whether a list of the whole project is cheaper than reading so many servers by id. */
export function isWorthAList(cloud: Cloud, count: number): boolean {
  return count >= Math.max(FEWEST_TO_SHARE, projectSize(cloud) / LISTED_PER_READ);
}

/** As of the last complete list. */
export function projectSize(cloud: Cloud): number {
  return sizes.get(cloud) ?? 0;
}

/** A list of the whole project. Fails if it is empty although Nova's usage is not, or if a cell is missing from it. */
export async function listCompletely<T>(
  cloud: Cloud,
  list: () => Promise<T[]>,
  isPartial: (server: T) => boolean | undefined,
): Promise<T[]> {
  let servers = await list();
  if (servers.length === 0 && (await cloud.compute.limits()).instances.used > 0) {
    // One may have been made between the two calls.
    servers = await list();
    if (servers.length === 0)
      throw new Failure('CloudUnavailable', 'Nova lists no servers, though it counts some as used.');
  }
  if (servers.some(isPartial)) {
    throw new Failure('CloudUnavailable', "Nova's list is incomplete, as it cannot reach one of its cells.");
  }
  sizes.set(cloud, servers.length);
  return servers;
}

async function listOldestFirst(cloud: Cloud): Promise<Server[]> {
  const list = (): Promise<Server[]> => cloud.compute.listServers();
  const servers = await listCompletely(cloud, list, ({ partial }) => partial);
  return servers.toSorted((a, b) => (a.createdAt ?? '').localeCompare(b.createdAt ?? ''));
}

export function isBeingDeleted({ status, taskState }: Server): boolean {
  return taskState === 'deleting' || status === 'DELETED';
}

export function asStampedServer(server: Server): StampedResource | undefined {
  const { id, name, status, metadata, createdAt } = server;
  const stamp = stampFromMetadata(metadata);
  return stamp && { kind: 'server', id, name, status, deleting: isBeingDeleted(server), createdAt, stamp };
}

/** Cinder copies descriptions and metadata to clones and restores, so the name must match as well. */
export function asStampedVolume({ id, name, status, description }: Volume): StampedResource | undefined {
  const stamp = stampFromDescription(description);
  return stamp?.server === name
    ? { kind: 'volume', id, name, status, deleting: status === 'deleting', stamp }
    : undefined;
}

export function asStampedFloatingIp({ id, address, status, description }: FloatingIp): StampedResource | undefined {
  const stamp = stampFromDescription(description);
  return stamp && { kind: 'address', id, name: address, status, deleting: false, stamp };
}

/** All that bears the stamp of any installation. */
export async function listStamped(cloud: Cloud, kinds: readonly ResourceKind[]): Promise<StampedResource[]> {
  const { servers, volumes, addresses } = listsOf(cloud);
  const list = {
    server: async () => (await servers.add()).map(asStampedServer),
    volume: async () => (await volumes.add()).map(asStampedVolume),
    address: async () => (await addresses.add()).map(asStampedFloatingIp),
  };
  const lists = await Promise.all(kinds.map((kind) => list[kind]()));
  return lists.flat().filter((owned) => owned !== undefined);
}
