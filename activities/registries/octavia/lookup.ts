// Finds the pool that a spec names, and the members that are a server's own.
import type { LoadBalancerRegistration } from '../../../model/spec.js';
import type { BalancerMember, BalancerPool, Cloud } from '../../../openstack/index.js';
import { Failure, isServiceError } from '../../support/failures.js';
import type { RegistryCall } from '../driver.js';
import { installationTag, serverTag } from './tags.js';

export type Receipt = {
  /** `options.pool` as written, and the id that it stood for. A rename or a second pool of the name changes nothing. */
  pool: string;
  poolId: string;
  /** Pools of earlier specs, which may still have a member of the server. */
  formerPoolIds: string[];
};

export interface OwnMember extends BalancerMember {
  pool: BalancerPool;
}

type Asking = Pick<RegistryCall, 'options' | 'receipt'>;

export const optionsOf = ({ options }: Asking): LoadBalancerRegistration => options as LoadBalancerRegistration;
export const receiptOf = ({ receipt }: Asking): Receipt | undefined => receipt as Receipt | undefined;

export const nameOf = ({ id, name }: { id: string; name: string }): string => name || id;

export function endpointOf({ address, port }: Pick<BalancerMember, 'address' | 'port'>): string {
  return `${address.includes(':') ? `[${address}]` : address}:${port}`;
}

export function poolIdsIn(receipt: Receipt | undefined): string[] {
  return receipt ? [receipt.poolId, ...receipt.formerPoolIds] : [];
}

/** The pools that the options may mean: none, the one, or several of one name. */
export async function candidatePools(cloud: Cloud, call: Asking): Promise<BalancerPool[]> {
  const [{ pool }, receipt] = [optionsOf(call), receiptOf(call)];
  const known = receipt?.pool === pool ? await cloud.loadBalancer.getPool(receipt.poolId) : undefined;
  return known ? [known] : cloud.loadBalancer.findPools(pool);
}

export async function requirePool(cloud: Cloud, call: Asking): Promise<BalancerPool> {
  const { pool: wanted } = optionsOf(call);
  const pools = await candidatePools(cloud, call);
  const [pool] = pools;
  if (!pool) {
    throw new Failure('LoadBalancerNotFound', `The project of cloud ${cloud.name} has no Octavia pool ${wanted}.`);
  }
  if (pools.length === 1) return pool;
  const ids = pools.map(({ id }) => id).sort();
  throw new Failure('AmbiguousName', `Several Octavia pools are named ${wanted}: ${ids.join(', ')}.`);
}

/** Leaves out the pools that have been deleted, whose members went with them. */
export async function poolsById(cloud: Cloud, ids: string[]): Promise<BalancerPool[]> {
  const pools = await Promise.all([...new Set(ids)].map((id) => cloud.loadBalancer.getPool(id)));
  return pools.filter((pool) => pool !== undefined);
}

export async function membersTagged(cloud: Cloud, pool: BalancerPool, tag: string): Promise<OwnMember[]> {
  try {
    return (await cloud.loadBalancer.listMembers(pool.id, { tag })).map((member) => ({ ...member, pool }));
  } catch (error) {
    if (isServiceError(error, 404)) return [];
    throw error;
  }
}

export async function ownMembers(cloud: Cloud, call: RegistryCall, pools: BalancerPool[]): Promise<OwnMember[]> {
  const members: OwnMember[] = [];
  for (const pool of pools) members.push(...(await membersTagged(cloud, pool, serverTag(call.server.id))));
  return members.filter(({ tags }) => tags.includes(installationTag(call.pin.installation)));
}

/** Every member that the server has, under these options or earlier ones. */
export async function allOwnMembers(cloud: Cloud, call: RegistryCall): Promise<OwnMember[]> {
  const receipt = receiptOf(call);
  // A registration that never began must not wait for an Octavia that the cloud lacks.
  if (!receipt && !(await cloud.has('load-balancer'))) return [];
  const named = await candidatePools(cloud, call);
  const isOther = (id: string): boolean => !named.some((pool) => pool.id === id);
  const former = await poolsById(cloud, poolIdsIn(receipt).filter(isOther));
  const members = await ownMembers(cloud, call, [...named, ...former]);
  if (receipt || members.length > 0) return members;
  // A workflow that picked the server up has no receipt, and the pool may since have been renamed.
  const others = (await cloud.loadBalancer.listPools()).filter(({ id, memberCount }) => memberCount > 0 && isOther(id));
  return ownMembers(cloud, call, others);
}

/** Whether the member is at the wanted port, and at an address that the server is not known to have lost. */
export function isCurrent({ address, port }: BalancerMember, call: RegistryCall): boolean {
  const { addresses } = call.server;
  return port === optionsOf(call).port && (addresses.length === 0 || addresses.some((own) => own.address === address));
}
