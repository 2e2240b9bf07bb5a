import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { MiddlewareError, parse, refuse } from '../http/errors.js';
import { created, NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { exceeds, Quotas } from '../quotas.js';
import { insert, where } from '../state.js';
import type { Balancer, BalancerMember, BalancerPool, ProvisioningStatus } from './records.js';
import { find, label, list, membersOf, mutableBalancer, newResource } from './resources.js';
import { beginChange, setStatus } from './worker.js';

export const balancerQuotas = new Quotas('octavia-api', { member: -1 });

const changes = z
  .strictObject({ name: label, tags: z.array(label), weight: z.int().min(0).max(256), admin_state_up: z.boolean() })
  .partial();
const newMember = changes.extend({
  address: z.union([z.ipv4(), z.ipv6()]),
  protocol_port: z.int().min(1).max(65_535),
  subnet_id: z.guid().optional(),
});

const view = ({ internal, ...shown }: BalancerMember): object => shown;

/** The router looks the pool up, and has an error body of its own. */
function findPool(call: Call, id: string): BalancerPool {
  if (call.state.balancerPools.has(id)) return find(call, call.state.balancerPools, 'Pool', id);
  const body = { code: 404, title: 'Bad Request', description: `Pool ${id} not found.` };
  throw new MiddlewareError({ status: 404, body });
}

function findMember(call: Call, pool: BalancerPool, id: string): BalancerMember {
  return membersOf(call.state, pool.id).find((member) => member.id === id) ?? refuse(404, `Member ${id} not found.`);
}

function requireMutable({ state }: Call, pool: BalancerPool): Balancer {
  if (pool.provisioning_status !== 'ACTIVE') refuse(409, `Pool ${pool.id} is immutable and cannot be updated.`);
  return mutableBalancer(state, pool.loadbalancers[0].id);
}

function lock(call: Call, pool: BalancerPool): void {
  beginChange(call.cloud, requireMutable(call, pool), 'PENDING_UPDATE');
  setStatus(call.cloud, pool, 'PENDING_UPDATE');
}

/** The order of the checks is Octavia's: a full quota hides a busy balancer, and both hide a duplicate. */
function create(call: Call, poolId: string): Reply {
  const { state } = call;
  const pool = findPool(call, poolId);
  const { name, tags, ...fields } = parse(z.object({ member: newMember }), call.body).member;
  const { address, protocol_port: port, subnet_id: subnetId } = fields;
  if (subnetId && !state.subnets.has(subnetId)) refuse(400, `Subnet ${subnetId} not found.`);
  const used = where(state.balancerMembers, (member) => member.project_id === pool.project_id).length;
  if (exceeds(used + 1, balancerQuotas.of(state, pool.project_id).member)) {
    refuse(403, 'Quota has been met for resources: Member');
  }
  requireMutable(call, pool);
  if (membersOf(state, poolId).some((member) => member.address === address && member.protocol_port === port)) {
    refuse(409, `Another member on this pool is already using ip ${address} on protocol_port ${port}`);
  }
  lock(call, pool);
  const member = insert(state.balancerMembers, {
    ...newResource(call, pool.project_id, name, tags),
    weight: 1,
    admin_state_up: true,
    subnet_id: null,
    ...fields,
    operating_status: pool.healthmonitor_id ? 'OFFLINE' : 'NO_MONITOR',
    internal: { poolId },
  });
  return created({ member: view(member) });
}

function beginMemberChange(call: Call, poolId: string, id: string, status: ProvisioningStatus): BalancerMember {
  const pool = findPool(call, poolId);
  const member = findMember(call, pool, id);
  lock(call, pool);
  setStatus(call.cloud, member, status);
  return member;
}

export const memberRoutes: Routes = {
  'POST /v2/lbaas/pools/:pool/members': create,
  'GET /v2/lbaas/pools/:pool/members': (call, poolId) =>
    list(call, 'members', membersOf(call.state, findPool(call, poolId).id), view),
  'GET /v2/lbaas/pools/:pool/members/:id': (call, poolId, id) =>
    ok({ member: view(findMember(call, findPool(call, poolId), id)) }),
  'PUT /v2/lbaas/pools/:pool/members/:id': (call, poolId, id) => {
    const { member: fields } = parse(z.object({ member: changes }), call.body);
    return ok({ member: view(Object.assign(beginMemberChange(call, poolId, id, 'PENDING_UPDATE'), fields)) });
  },
  'DELETE /v2/lbaas/pools/:pool/members/:id': (call, poolId, id) => {
    beginMemberChange(call, poolId, id, 'PENDING_DELETE');
    return NO_CONTENT;
  },
};
