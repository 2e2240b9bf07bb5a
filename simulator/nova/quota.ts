import { z } from 'zod';
import type { Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ok } from '../http/reply.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { exceeds, Quotas } from '../quotas.js';
import type { State } from '../state.js';
import { forbid, requireAdmin } from './access.js';
import type { Flavor } from './records.js';

const COUNTED_RESOURCES = ['cores', 'instances', 'ram'] as const;
type Usage = Record<(typeof COUNTED_RESOURCES)[number], number>;

export const computeQuotas = new Quotas('nova-api', {
  cores: 20,
  instances: 10,
  ram: 51200,
  metadata_items: 128,
  key_pairs: 100,
  server_groups: 10,
  server_group_members: 10,
});

/** The usage of one project, or of all projects. Servers in ERROR count, and so do servers being deleted. */
export function computeUsage(state: State, projectId?: string): Usage {
  const used = { cores: 0, instances: 0, ram: 0 };
  for (const server of state.servers.values()) {
    if (server.stage === 'request' || (projectId !== undefined && server.projectId !== projectId)) continue;
    used.cores += server.flavor.vcpus;
    used.instances += 1;
    used.ram += server.flavor.ram;
  }
  return used;
}

/** Nova's error message if a server exceeds the quota. At the recheck, the usage already includes the server. */
export function overQuota(
  state: State,
  projectId: string,
  flavor: Flavor,
  when: 'create' | 'recheck',
): string | undefined {
  const limits = computeQuotas.of(state, projectId);
  const used = computeUsage(state, projectId);
  const asked: Usage = { cores: flavor.vcpus, instances: 1, ram: flavor.ram };
  const over = COUNTED_RESOURCES.filter((key) =>
    exceeds(used[key] + (when === 'create' ? asked[key] : 0), limits[key]),
  );
  if (over.length === 0) return undefined;
  const each = (amounts: Usage): string => over.map((key) => amounts[key]).join(', ');
  const names = over.join(', ');
  return `Quota exceeded for ${names}: Requested ${each(asked)}, but already used ${each(used)} of ${each(limits)} ${names}`;
}

export function requireMetadataRoom(state: State, projectId: string, metadata: object): void {
  const limit = computeQuotas.of(state, projectId).metadata_items;
  if (exceeds(Object.keys(metadata).length, limit)) refuse(403, `Maximum number of metadata items exceeds ${limit}`);
}

export const quotaRoutes: Routes = {
  'GET /v2.1/limits': ({ state, caller, query }) => {
    const projectId = (isAdmin(caller) ? query.get('tenant_id') : null) ?? caller.projectId;
    const limits = computeQuotas.of(state, projectId);
    const used = computeUsage(state, projectId);
    const absolute = {
      maxTotalCores: limits.cores,
      maxTotalInstances: limits.instances,
      maxTotalRAMSize: limits.ram,
      maxServerMeta: limits.metadata_items,
      maxTotalKeypairs: limits.key_pairs,
      maxServerGroups: limits.server_groups,
      maxServerGroupMembers: limits.server_group_members,
      totalCoresUsed: used.cores,
      totalInstancesUsed: used.instances,
      totalRAMUsed: used.ram,
    };
    return ok({ limits: { rate: [], absolute } });
  },
  'GET /v2.1/os-quota-sets/:project': ({ state, caller }, projectId) => {
    if (!mayManage(caller, projectId)) forbid('os-quota-sets:show');
    return ok({ quota_set: { id: projectId, ...computeQuotas.of(state, projectId) } });
  },
  'PUT /v2.1/os-quota-sets/:project': (call, projectId) => {
    requireAdmin(call, 'os-quota-sets:update');
    const { force, ...changes } = parse(z.object({ quota_set: z.looseObject({}) }), call.body).quota_set;
    const used = computeUsage(call.state, projectId);
    for (const key of force ? [] : COUNTED_RESOURCES) {
      const limit = Number(changes[key] ?? -1);
      if (exceeds(used[key], limit)) {
        refuse(
          400,
          `Quota limit ${limit} for ${key} must be greater than or equal to already used and reserved ${used[key]}.`,
        );
      }
    }
    return ok({ quota_set: computeQuotas.update(call.state, projectId, changes) });
  },
};
