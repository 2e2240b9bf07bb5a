import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { isTrue, looksLikeUuid, pick, timestamp } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { matching } from '../http/lists.js';
import { created, NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { where, type State } from '../state.js';
import { findNode, isValidName, maySee, nodeNamed, requireAdmin, requireOwningAdmin, whenUnlocked } from './access.js';
import { checkInterfaces, DRIVERS, fillInterfaces } from './drivers.js';
import { patched, patchSchema } from './json-patch.js';
import { nodeView } from './node-view.js';
import {
  UNSIMULATED_FIELDS,
  settable,
  unknownHardware,
  updateNode,
  type BaremetalNode,
  type Settable,
} from './records.js';
import { authorizePatch, settleUpdate } from './update-rules.js';
import { listed, resourceView } from './views.js';

const BRIEF_FIELDS = ['uuid', 'name', 'instance_uuid', 'maintenance', 'power_state', 'provision_state'];
const DELETABLE = ['manageable', 'enroll', 'adopt failed', 'available'];
/** The states in which a node may be updated even though it has a target state. */
const UPDATABLE_STATES = ['verifying', 'inspecting', 'deploy failed', 'inspect failed', 'clean failed', 'adopt failed'];
/** The microversions that introduced node names and the `enroll` state. */
const NAMES_SINCE = 5;
const ENROLL_SINCE = 11;

/** A node can be protected only once it is deployed. */
const newNode = settable.extend({
  uuid: z.guid().toLowerCase().default(randomUUID),
  protected: z.never().optional(),
  protected_reason: z.never().optional(),
});

function checkValues({ name, driver }: Settable, refusal: string): void {
  if (name !== null && (!isValidName(name) || looksLikeUuid(name))) {
    refuse(400, `${refusal} invalid name '${name}'`);
  }
  if (!DRIVERS.includes(driver)) {
    refuse(
      400,
      `No valid host was found. Reason: No conductor service registered which supports driver ${driver} for conductor group "".`,
    );
  }
}

function checkUnique(state: State, uuid: string, { name, instance_uuid }: Settable): void {
  const namesake = name === null ? undefined : nodeNamed(state, name);
  if (namesake && namesake.uuid !== uuid) refuse(409, `A node with name ${name} already exists.`);
  if (instance_uuid && where(state.nodes, (node) => node.instance_uuid === instance_uuid && node.uuid !== uuid)[0]) {
    refuse(
      409,
      `Instance ${instance_uuid} is already associated with a node, it cannot be associated with this other node ${uuid}`,
    );
  }
}

function refuseAssociated({ uuid, instance_uuid }: BaremetalNode): never {
  return refuse(409, `Node ${uuid} is associated with instance ${instance_uuid}.`);
}

function create(call: Call): Reply {
  const { state, cloud, caller, version } = call;
  requireAdmin(call, 'node:create');
  const { uuid, ...fields } = parse(newNode, call.body);
  const given = { ...fields, protected: false, protected_reason: null };
  if (given.name !== null && version < NAMES_SINCE) refuse(406, 'Request not acceptable.');
  if (!caller.system && given.owner && given.owner !== caller.projectId) {
    refuse(400, 'Cannot create a node as a project scoped admin with an owner other than your own project.');
  }
  checkValues(given, 'Cannot create node with');
  fillInterfaces(given);
  checkInterfaces(given);
  if (state.nodes.has(uuid)) refuse(409, `A node with UUID ${uuid} already exists.`);
  checkUnique(state, uuid, given);
  const node: BaremetalNode = {
    uuid,
    ...UNSIMULATED_FIELDS,
    ...unknownHardware(),
    ...given,
    owner: given.owner ?? (caller.projectId || null),
    provision_state: version < ENROLL_SINCE ? 'available' : 'enroll',
    target_provision_state: null,
    power_state: null,
    target_power_state: null,
    last_error: null,
    maintenance_reason: null,
    fault: null,
    reservation: null,
    created_at: timestamp(cloud.now, '+00:00'),
    updated_at: null,
    provision_updated_at: null,
  };
  state.nodes.set(uuid, node);
  return created(resourceView(call, 'nodes', nodeView(call, node)));
}

function update(call: Call, ident: string): Promise<Reply> {
  const patch = parse(patchSchema, call.body);
  const seen = findNode(call, ident);
  const { uuid, provision_state, target_provision_state } = seen;
  authorizePatch(call, seen, patch);
  if (target_provision_state && !UPDATABLE_STATES.includes(provision_state)) {
    refuse(409, `Node ${ident} can not be updated while a state transition is in progress.`);
  }
  return whenUnlocked(call, uuid, (node) => {
    const next = parse(settable, patched(pick(node, Object.keys(settable.shape)), patch));
    checkValues(next, `Node ${ident}: Cannot change name to`);
    settleUpdate(node, next);
    if (node.instance_uuid && next.instance_uuid && next.instance_uuid !== node.instance_uuid) refuseAssociated(node);
    checkUnique(call.state, uuid, next);
    updateNode(call.cloud, node, { ...next, ...(!next.maintenance && { maintenance_reason: null, fault: null }) });
    return ok(resourceView(call, 'nodes', nodeView(call, node)));
  });
}

function remove(call: Call, node: BaremetalNode): Reply {
  const { nodes, baremetalPorts } = call.state;
  if (!node.maintenance && node.instance_uuid) refuseAssociated(node);
  if (node.protected) refuse(403, `Node ${node.uuid} is protected and cannot be undeployed, rebuilt or deleted.`);
  if (!node.maintenance && !DELETABLE.includes(node.provision_state)) {
    refuse(
      409,
      `Can not delete node "${node.uuid}" while it is in provision state "${node.provision_state}". Valid provision states to perform deletion are: "${DELETABLE.join(', ')}", or set the node into maintenance mode`,
    );
  }
  for (const port of where(baremetalPorts, ({ node_uuid }) => node_uuid === node.uuid))
    baremetalPorts.delete(port.uuid);
  nodes.delete(node.uuid);
  return NO_CONTENT;
}

function list(call: Call): Reply {
  const { state, caller, query } = call;
  const associated = query.get('associated');
  const unlisted = query.get('fields')?.match(/\b(created|updated)_at\b/)?.[0];
  if (unlisted) refuse(400, `Field ${unlisted} is not a valid field.`);
  const nodes = where(
    state.nodes,
    (node) => maySee(caller, node) && (associated === null || isTrue(associated) === (node.instance_uuid !== null)),
  );
  return listed(
    call,
    'nodes',
    matching(query, nodes).map((node) => nodeView(call, node)),
    BRIEF_FIELDS,
  );
}

export const nodeRoutes: Routes = {
  'GET /v1/nodes': list,
  'GET /v1/nodes/detail': list,
  'GET /v1/nodes/:node': (call, ident) => ok(resourceView(call, 'nodes', nodeView(call, findNode(call, ident)))),
  'GET /v1/nodes/:node/history': (call, ident) => ok({ history: findNode(call, ident).internal.history ?? [] }),
  'POST /v1/nodes': create,
  'PATCH /v1/nodes/:node': update,
  'DELETE /v1/nodes/:node': (call, ident) => {
    const seen = findNode(call, ident);
    requireOwningAdmin(call, seen, 'node:delete');
    return whenUnlocked(call, seen.uuid, (node) => remove(call, node));
  },
};
