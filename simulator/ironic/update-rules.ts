/** Who may patch which field of a node, and in which states. */
import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { requireOwningAdmin, requireSystem, requireSystemScope } from './access.js';
import { checkInterfaces, fillInterfaces, INTERFACE_KINDS } from './drivers.js';
import type { Patch } from './json-patch.js';
import type { BaremetalNode, Settable } from './records.js';

const UNUSED_STATES = ['enroll', 'inspecting', 'inspect wait', 'manageable', 'available'];

export function authorizePatch(call: Call, node: BaremetalNode, patch: Patch): void {
  for (const { op, path, value } of patch) {
    if (path === '/automated_clean') {
      // Ironic's check of the policy reads the value, and trips if there is none.
      if (op === 'remove' && value === undefined) refuse(500, "'value'");
      if (value === false) requireSystemScope(call, 'node:disable_cleaning', 'role:admin and system_scope:all');
    }
    if (['/owner', '/conductor_group'].includes(path)) requireSystem(call, `node:update:${path.slice(1)}`);
    if (/^\/(driver|[a-z]+_interface)$/.test(path)) requireOwningAdmin(call, node, 'node:update:driver_interfaces');
  }
}

/** Refuses the change, or completes `next` with what follows from it. */
export function settleUpdate(node: BaremetalNode, next: Settable): void {
  const { uuid, provision_state: state } = node;
  if (next.protected && !node.protected && state !== 'active') {
    refuse(
      409,
      `Node ${uuid} can only be made protected in provision states 'active' or 'rescue', the current state is '${state}'`,
    );
  }
  if (next.retired && !node.retired && state === 'available') {
    refuse(
      409,
      `Node ${uuid} can not have 'retired' set in provision state 'available', the current state is '${state}'`,
    );
  }
  for (const flag of ['protected', 'retired'] as const) settleReason(node, next, flag);
  settleInterfaces(node, next);
  if (node.resource_class && next.resource_class !== node.resource_class) requireUnused(node, 'resource_class', '');
}

function settleReason(node: BaremetalNode, next: Settable, flag: 'protected' | 'retired'): void {
  const reason = `${flag}_reason` as const;
  if (next[flag]) return;
  if (node[flag]) next[reason] = null;
  else if (next[reason] && next[reason] !== node[reason])
    refuse(400, `The ${reason} field can only be set when ${flag} is True`);
}

/** A new driver keeps the old one's interfaces, and is refused if it lacks one of them. */
function settleInterfaces(node: BaremetalNode, next: Settable): void {
  const changed = INTERFACE_KINDS.map((kind) => `${kind}_interface` as const).find(
    (field) => next[field] !== node[field],
  );
  if (changed && !next.maintenance) requireUnused(node, changed, ' or in maintenance mode');
  if (!changed && next.driver === node.driver) return;
  fillInterfaces(next);
  checkInterfaces(next);
}

function requireUnused({ uuid, provision_state }: BaremetalNode, field: string, wayOut: string): void {
  if (UNUSED_STATES.includes(provision_state)) return;
  refuse(
    409,
    `Node ${uuid} can not have ${field} updated unless it is in one of allowed (${UNUSED_STATES.join(', ')}) states${wayOut}.`,
  );
}
