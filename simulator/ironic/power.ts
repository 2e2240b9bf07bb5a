import type { State } from '../state.js';
import { usesRedfish } from './drivers.js';
import type { BaremetalNode } from './records.js';
import { powerStateOf, reachMachine, switchMachine } from './redfish.js';
import { failIfAsked, failureOf } from './step-failure.js';

export interface PowerRequest {
  /** The request's `target`, such as `soft rebooting`. */
  verb: string;
  /** The power state that it should end in. */
  outcome: string;
  timeoutS: number;
}

/** Acts on the machine. If it does not obey, Ironic watches it for `waitMs` before it gives up with `error`. */
export function sendPower(
  state: State,
  node: BaremetalNode,
  request: PowerRequest,
): { error?: string; waitMs: number } {
  const { verb, outcome, timeoutS } = request;
  const prefix = `Failed to change power state to '${outcome}' by '${verb}'`;
  let obeyed = true;
  const failure = failureOf(() => {
    if (!usesRedfish(node, 'power')) return failIfAsked(node, 'power');
    const machine = reachMachine(state, node);
    switchMachine(machine, verb);
    obeyed = powerStateOf(machine) === outcome;
  });
  if (obeyed) return { error: failure && `${prefix}: ${failure}`, waitMs: 0 };
  return { error: `${prefix}: Failed to set node power state to ${outcome}.`, waitMs: timeoutS * 1000 };
}
