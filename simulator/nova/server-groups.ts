import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { byId } from '../http/lists.js';
import { NO_CONTENT, ok } from '../http/reply.js';
import { mayManage } from '../keystone/records.js';
import { insert, where } from '../state.js';
import type { ServerGroup } from './records.js';

/** The microversion at which a list of policies became a single policy. */
const SINGLE_POLICY_SINCE = 64;

const name = z.string().min(1).max(255);
const policy = z.enum(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']);
const newGroup = z.object({ name, policy });
const oldStyleGroup = z
  .object({ name, policies: z.tuple([policy]) })
  .transform((group) => ({ name: group.name, policy: group.policies[0] }));

function find({ state, caller }: Call, id: string): ServerGroup {
  const group = state.serverGroups.get(id);
  return group && mayManage(caller, group.projectId) ? group : refuse(404, `Instance group ${id} could not be found.`);
}

function view({ state, version }: Call, group: ServerGroup): object {
  return {
    id: group.id,
    name: group.name,
    project_id: group.projectId,
    members: where(state.servers, ({ groupId }) => groupId === group.id).map(byId),
    ...(version >= SINGLE_POLICY_SINCE
      ? { policy: group.policy, rules: {} }
      : { policies: [group.policy], metadata: {} }),
  };
}

export const serverGroupRoutes: Routes = {
  'GET /v2.1/os-server-groups': (call) => {
    const groups = where(call.state.serverGroups, ({ projectId }) => projectId === call.caller.projectId);
    return ok({ server_groups: groups.map((group) => view(call, group)) });
  },
  'GET /v2.1/os-server-groups/:id': (call, id) => ok({ server_group: view(call, find(call, id)) }),
  'POST /v2.1/os-server-groups': (call) => {
    const schema = z.object({ server_group: call.version >= SINGLE_POLICY_SINCE ? newGroup : oldStyleGroup });
    const group = { ...parse(schema, call.body).server_group, id: randomUUID(), projectId: call.caller.projectId };
    return ok({ server_group: view(call, insert(call.state.serverGroups, group)) });
  },
  'DELETE /v2.1/os-server-groups/:id': (call, id) => {
    call.state.serverGroups.delete(find(call, id).id);
    return NO_CONTENT;
  },
};
