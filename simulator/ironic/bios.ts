import type { Cloud } from '../cloud.js';
import { isTrue, timestamp } from '../formats.js';
import type { Routes } from '../http/api.js';
import { ok } from '../http/reply.js';
import type { State } from '../state.js';
import { findNode } from './access.js';
import { usesRedfish } from './drivers.js';
import { FACTORY_BIOS, type BiosValues } from './machines.js';
import { pythonRepr } from './python.js';
import type { BaremetalNode } from './records.js';
import { failInRedfish, reachMachine, switchMachine } from './redfish.js';
import { failureOf } from './step-failure.js';

const BLANK_ENTRY = {
  allowable_values: [],
  lower_bound: null,
  upper_bound: null,
  min_length: null,
  max_length: null,
  read_only: false,
  reset_required: null,
  unique: null,
};
const SWITCH = { attribute_type: 'Enumeration', allowable_values: ['Enabled', 'Disabled'] };
const REGISTRY: Record<string, object> = {
  LogicalProc: SWITCH,
  SriovGlobalEnable: SWITCH,
  NumCores: { attribute_type: 'Integer', lower_bound: 1, upper_bound: 16 },
  SerialNumber: { attribute_type: 'String', read_only: true },
};

/** Copies the machine's settings into Ironic's cache, as strings. If the BMC cannot be read, the old ones stay. */
export function cacheBios({ state, now }: Cloud, node: BaremetalNode): void {
  if (!usesRedfish(node, 'bios')) return;
  const time = timestamp(now, '+00:00');
  failureOf(() => {
    for (const [name, held] of Object.entries(reachMachine(state, node).bios)) {
      const value = String(held);
      const cached = (node.internal.bios[name] ??= { value, created_at: time, updated_at: null });
      if (cached.value !== value) Object.assign(cached, { value, updated_at: time });
    }
  });
}

/** Reboots even if nothing changes. The BMC checks names, and neither it nor Ironic checks values. */
export function sendBios(state: State, node: BaremetalNode, values: BiosValues): void {
  const machine = reachMachine(state, node);
  const unknown = Object.keys(values).filter((name) => !Object.hasOwn(FACTORY_BIOS, name));
  machine.writes++;
  if (unknown.length > 0) {
    failInRedfish(
      `Redfish BIOS apply configuration failed for node ${node.uuid}. Error: HTTP PATCH returned code 400. Base.1.0.GeneralError: Unknown attribute: ${unknown.sort().join(', ')}`,
    );
  }
  Object.assign(machine.pendingBios, values);
  switchMachine(machine, 'rebooting');
  node.power_state = 'power on';
}

/** What Ironic says, after the reboot, of settings that did not take. */
export function biosComplaint(state: State, node: BaremetalNode, values: BiosValues): string | undefined {
  const { bios } = reachMachine(state, node);
  const ignored = Object.entries(values).filter(([name, value]) => bios[name] !== value);
  if (ignored.length === 0) return undefined;
  return `Redfish BIOS apply_configuration step failed. Attributes ${pythonRepr(Object.fromEntries(ignored))} are not updated.`;
}

export const biosRoutes: Routes = {
  'GET /v1/nodes/:node/bios': (call, ident) => {
    const { uuid, internal } = findNode(call, ident);
    const bios = Object.keys(internal.bios)
      .sort()
      .map((name) => ({
        name,
        ...internal.bios[name],
        ...(isTrue(call.query.get('detail')) && { ...BLANK_ENTRY, ...REGISTRY[name] }),
        links: [{ rel: 'self', href: `${call.root}/v1/nodes/${uuid}/bios/${name}` }],
      }));
    return ok({ bios });
  },
};
