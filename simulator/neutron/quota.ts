import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ok } from '../http/reply.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { exceeds, Quotas } from '../quotas.js';
import { where, type State } from '../state.js';
import type { Resource } from './records.js';

const TABLES = {
  network: 'networks',
  subnet: 'subnets',
  port: 'ports',
  router: 'routers',
  security_group: 'securityGroups',
  floatingip: 'floatingIps',
} as const;
export type Kind = keyof typeof TABLES;

export const networkQuotas = new Quotas<Kind>('neutron', {
  network: 100,
  subnet: 100,
  port: 500,
  router: 10,
  security_group: 10,
  floatingip: 50,
});

export function tableOf(state: State, kind: Kind): Map<string, Resource> {
  return state[TABLES[kind]];
}

export function countOwned(state: State, projectId: string, kind: Kind): number {
  return where(tableOf(state, kind), (row) => row.project_id === projectId).length;
}

export function requireRoom(state: State, projectId: string, kind: Kind): void {
  if (!exceeds(countOwned(state, projectId, kind) + 1, networkQuotas.of(state, projectId)[kind])) return;
  refuse(409, `Quota exceeded for resources: ['${kind}'].`, 'OverQuota');
}

function readLimits({ state, caller }: Call, projectId: string): Record<Kind, number> {
  if (!mayManage(caller, projectId)) {
    refuse(403, 'Only admin is authorized to access quotas for another tenant', 'AdminRequired');
  }
  return networkQuotas.of(state, projectId);
}

export const quotaRoutes: Routes = {
  'GET /v2.0/quotas/:project': (call, projectId) => ok({ quota: readLimits(call, projectId) }),
  'GET /v2.0/quotas/:project/details': (call, projectId) => {
    const details = Object.entries(readLimits(call, projectId)).map(([kind, limit]): [string, object] => [
      kind,
      { limit, used: countOwned(call.state, projectId, kind as Kind), reserved: 0 },
    ]);
    return ok({ quota: Object.fromEntries(details) });
  },
  'PUT /v2.0/quotas/:project': ({ state, caller, body }, projectId) => {
    if (!isAdmin(caller)) refuse(403, 'rule:update_quota is disallowed by policy', 'PolicyNotAuthorized');
    return ok({ quota: networkQuotas.update(state, projectId, parse(z.object({ quota: z.unknown() }), body).quota) });
  },
};
