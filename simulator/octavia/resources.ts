// What Octavia's routes share: access, lookups and lists.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { timestamp } from '../formats.js';
import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { byId, matching, paginate } from '../http/lists.js';
import { ok, type Reply } from '../http/reply.js';
import { mayManage } from '../keystone/records.js';
import { where, type State } from '../state.js';
import type { Balancer, BalancerListener, BalancerMember, BalancerPool, OctaviaResource } from './records.js';

export const label = z.string().max(255);

export function denyByPolicy(): never {
  return refuse(403, 'Policy does not allow this request to be performed.');
}

export function requireAccess({ caller }: Call, projectId: string): void {
  if (!caller.roles.includes('load-balancer_member') || !mayManage(caller, projectId)) denyByPolicy();
}

/** Unlike other services, Octavia admits that another project's resource exists. */
export function find<Row extends OctaviaResource>(call: Call, table: Map<string, Row>, kind: string, id: string): Row {
  const row = table.get(id) ?? refuse(404, `${kind} ${id} not found.`);
  requireAccess(call, row.project_id);
  return row;
}

export function newResource({ cloud }: Call, projectId: string, name = '', tags: string[] = []): OctaviaResource {
  const times = { created_at: timestamp(cloud.now, ''), updated_at: null };
  return { id: randomUUID(), name, project_id: projectId, provisioning_status: 'PENDING_CREATE', tags, ...times };
}

export const references = (rows: { id: string }[]): { id: string }[] => rows.map(({ id }) => ({ id }));

/** The answer is the same whether the balancer is busy, in ERROR or being deleted. */
export function mutableBalancer(state: State, id: string): Balancer {
  const balancer = state.balancers.get(id);
  if (balancer?.provisioning_status === 'ACTIVE') return balancer;
  return refuse(409, `Load Balancer ${id} is immutable and cannot be updated.`);
}

export function listenersOf(state: State, balancerId: string): BalancerListener[] {
  return where(state.balancerListeners, ({ loadbalancers }) => loadbalancers[0].id === balancerId);
}

export function poolsOf(state: State, balancerId: string): BalancerPool[] {
  return where(state.balancerPools, ({ loadbalancers }) => loadbalancers[0].id === balancerId);
}

export function membersOf(state: State, poolId: string): BalancerMember[] {
  return where(state.balancerMembers, ({ internal }) => internal.poolId === poolId);
}

/** As in the real service, tags match regardless of case, and the link to the next page drops the filters. */
export function list<Row extends OctaviaResource>(
  { query, root, path }: Call,
  key: string,
  rows: Row[],
  view: (row: Row) => object,
): Reply {
  const filters = new URLSearchParams(query);
  const wanted = filters.get('tags')?.toLowerCase().split(',') ?? [];
  filters.delete('tags');
  const tagged = rows.filter(({ tags }) => wanted.every((tag) => tags.some((own) => own.toLowerCase() === tag)));
  const page = paginate(query, matching(filters, tagged), byId);
  const href = `${root}${path}?limit=${page.rows.length}&marker=${page.rows.at(-1)?.id}`;
  return ok({ [key]: page.rows.map(view), [`${key}_links`]: page.nextQuery ? [{ href, rel: 'next' }] : [] });
}

export function listOfProject<Row extends OctaviaResource>(
  call: Call,
  key: string,
  table: Map<string, Row>,
  view: (row: Row) => object,
): Reply {
  requireAccess(call, call.query.get('project_id') ?? call.caller.projectId);
  const visible = where(table, (row) => mayManage(call.caller, row.project_id));
  return list(call, key, visible, view);
}
