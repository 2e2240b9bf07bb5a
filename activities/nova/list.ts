// Complete lists of a project's servers, shared by all who ask at once.
import type { Cloud, Server } from '../../openstack/index.js';
import { stampFromMetadata, type StampedResource } from '../../protocol/stamp.js';
import { Failure } from '../support/failures.js';
import { sharedList } from '../support/shared-list.js';

/** A read by id costs the cloud about as much as this many servers in a list. */
const LISTED_PER_READ = 10;
const FEWEST_TO_SHARE = 4;

/** How many servers each cloud's last complete list had. */
const projectSizes = new WeakMap<Cloud, number>();

const sharedServerList = sharedList(listOldestFirst);

/** Every server of the project, oldest first, from a list that began after this call. Fails if any may be missing. */
export function listAllServers(cloud: Cloud): Promise<Server[]> {
  return sharedServerList(cloud);
}

const sharedIds = sharedList(async (cloud) => new Set((await listNames(cloud)).map(({ id }) => id)));

/** Whether the project has this server, by a complete list of bare names that began after this call. */
export async function isListed(cloud: Cloud, id: string): Promise<boolean> {
  return (await sharedIds(cloud)).has(id);
}

export function listNames(cloud: Cloud): Promise<{ id: string; name?: string }[]> {
  const list = (): Promise<{ id: string; name?: string }[]> => cloud.compute.listServerNames();
  return listCompletely(cloud, list, ({ name }) => name === undefined);
}

/** Whether listing the whole project is cheaper than reading `count` servers by id. */
export function isWorthAList(cloud: Cloud, count: number): boolean {
  return count >= Math.max(FEWEST_TO_SHARE, projectSize(cloud) / LISTED_PER_READ);
}

/** How many servers the project had at its last complete list. */
export function projectSize(cloud: Cloud): number {
  return projectSizes.get(cloud) ?? 0;
}

/** Lists the whole project. Fails if the list is empty although Nova counts servers as used, or lacks a cell. */
async function listCompletely<T>(
  cloud: Cloud,
  list: () => Promise<T[]>,
  isPartial: (server: T) => boolean | undefined,
): Promise<T[]> {
  let servers = await list();
  if (servers.length === 0 && (await cloud.compute.limits()).instances.used > 0) {
    // A server may have been created between the list and the read of the usage.
    servers = await list();
    if (servers.length === 0)
      throw new Failure('CloudUnavailable', 'Nova lists no servers, though it counts some as used.');
  }
  if (servers.some(isPartial)) {
    throw new Failure('CloudUnavailable', "Nova's list is incomplete, as it cannot reach one of its cells.");
  }
  projectSizes.set(cloud, servers.length);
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

/** A server that could be imported. */
export function isStranger(server: Server): boolean {
  return !stampFromMetadata(server.metadata) && !isBeingDeleted(server);
}
