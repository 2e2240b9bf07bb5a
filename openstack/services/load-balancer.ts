import { z } from 'zod';
import type { Api } from '../http/api.js';
import { path } from '../http/url.js';
import { count, listOf, looksLikeUuid, optionalText, optionalTime, orElse, text } from './fields.js';

export interface Balancer {
  id: string;
  name: string;
  /** Octavia's `provisioning_status`. Only an ACTIVE balancer takes a write, to any of its pools. */
  status: string;
  vipAddress?: string;
  vipSubnetId?: string;
  vipNetworkId?: string;
  /** When the status last changed, or later. */
  changedAt?: string;
}

export interface BalancerPool {
  id: string;
  name: string;
  status: string;
  projectId?: string;
  balancerId: string;
  memberCount: number;
}

export interface BalancerMember {
  id: string;
  address: string;
  port: number;
  status: string;
  operatingStatus: string;
  /** A new weight shows at once. It is in effect only when `status` is ACTIVE. */
  weight: number;
  enabled: boolean;
  tags: string[];
}

export interface NewMember extends Pick<BalancerMember, 'address' | 'port' | 'tags'> {
  name: string;
  subnetId?: string;
}

const resource = z.object({ id: z.string(), name: text, provisioning_status: z.string() });
const reference = z.object({ id: z.string() });

const balancerSchema: z.ZodType<Balancer> = resource
  .extend({
    vip_address: optionalText,
    vip_subnet_id: optionalText,
    vip_network_id: optionalText,
    created_at: optionalTime,
    updated_at: optionalTime,
  })
  .transform((raw) => ({
    id: raw.id,
    name: raw.name,
    status: raw.provisioning_status,
    vipAddress: raw.vip_address,
    vipSubnetId: raw.vip_subnet_id,
    vipNetworkId: raw.vip_network_id,
    changedAt: raw.updated_at ?? raw.created_at,
  }));

const poolSchema: z.ZodType<BalancerPool> = resource
  .extend({ project_id: optionalText, loadbalancers: z.tuple([reference], reference), members: listOf(reference) })
  .transform((raw) => ({
    id: raw.id,
    name: raw.name,
    status: raw.provisioning_status,
    projectId: raw.project_id,
    balancerId: raw.loadbalancers[0].id,
    memberCount: raw.members.length,
  }));

const memberSchema: z.ZodType<BalancerMember> = resource
  .extend({
    address: z.string(),
    protocol_port: count,
    operating_status: text,
    weight: orElse(z.number(), 1),
    admin_state_up: orElse(z.boolean(), true),
    tags: listOf(z.string()),
  })
  .transform((raw) => ({
    id: raw.id,
    address: raw.address,
    port: raw.protocol_port,
    status: raw.provisioning_status,
    operatingStatus: raw.operating_status,
    weight: raw.weight,
    enabled: raw.admin_state_up,
    tags: raw.tags,
  }));

const oneBalancer = z.object({ loadbalancer: balancerSchema }).transform((body) => body.loadbalancer);
const onePool = z.object({ pool: poolSchema }).transform((body) => body.pool);

/** Octavia. Its filters ignore case, so every result is compared again here. A write only begins its change. */
export class LoadBalancing {
  constructor(private readonly api: Api) {}

  async getBalancer(id: string): Promise<Balancer | undefined> {
    return this.api.find(path`/lbaas/loadbalancers/${id}`, oneBalancer);
  }

  async getPool(id: string): Promise<BalancerPool | undefined> {
    return this.api.find(path`/lbaas/pools/${id}`, onePool);
  }

  /** Only this project's pools, although an admin may see those of every project. */
  async listPools(filters: { id?: string; name?: string } = {}): Promise<BalancerPool[]> {
    const project = await this.api.projectId();
    const pools = await this.api.list('/lbaas/pools', 'pools', poolSchema, { ...filters, project_id: project });
    return pools.filter(({ projectId }) => projectId === project);
  }

  /** This project's pool with this id, or else all its pools with exactly this name. */
  async findPools(nameOrId: string): Promise<BalancerPool[]> {
    const id = nameOrId.toLowerCase();
    const byId = looksLikeUuid(id) ? (await this.listPools({ id })).filter((pool) => pool.id === id) : [];
    return byId.length > 0 ? byId : (await this.listPools({ name: nameOrId })).filter(({ name }) => name === nameOrId);
  }

  /** `tag` holds no comma, on which Octavia would split it. */
  async listMembers(poolId: string, { tag, address }: { tag?: string; address?: string }): Promise<BalancerMember[]> {
    const query = { tags: tag, address };
    const members = await this.api.list(path`/lbaas/pools/${poolId}/members`, 'members', memberSchema, query);
    return members.filter((member) => (!tag || member.tags.includes(tag)) && (!address || member.address === address));
  }

  /** Safe to repeat, as a pool takes an address and port only once. */
  async createMember(poolId: string, { name, address, port, subnetId, tags }: NewMember): Promise<void> {
    const member = { name, address, protocol_port: port, subnet_id: subnetId, tags };
    await this.api.send({ method: 'POST', path: path`/lbaas/pools/${poolId}/members`, body: { member } });
  }

  /** `tags` replaces all that the member had. */
  async updateMember(
    poolId: string,
    id: string,
    { weight, tags }: Pick<BalancerMember, 'weight' | 'tags'>,
  ): Promise<void> {
    const body = { member: { weight, tags } };
    await this.api.send({ method: 'PUT', path: path`/lbaas/pools/${poolId}/members/${id}`, body });
  }

  /** False if the member was gone. */
  async deleteMember(poolId: string, id: string): Promise<boolean> {
    return (await this.api.remove(path`/lbaas/pools/${poolId}/members/${id}`)) !== undefined;
  }
}
