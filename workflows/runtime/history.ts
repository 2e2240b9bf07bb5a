// When a workflow continues as new, and how the next run opens the state that it is handed.
import { workflowInfo } from '@temporalio/workflow';

/** Far below Temporal's limits, and low enough that no run of a pool can reach 2,000 open children. */
const MAX_EVENTS = 2500;

/** The version of all state that is carried from one run to the next. */
export const STATE_VERSION = 2;

export function historyIsLong(): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  return continueAsNewSuggested || historyLength > MAX_EVENTS;
}

/** The place for migrations. A plain error fails only the workflow task, so the workflow waits for a newer worker. */
export function openCarried<State extends { version: number }>(carried: State): State {
  if (carried.version === STATE_VERSION) return carried;
  // Version 2 only adds keys. The new number keeps the workflow from a worker that would ignore those keys.
  if (carried.version === 1) return { ...carried, version: STATE_VERSION };
  throw new Error(`State of version ${carried.version} needs a newer worker; this one reads ${STATE_VERSION}.`);
}
