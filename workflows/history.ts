import {
  ApplicationFailure,
  getExternalWorkflowHandle,
  workflowInfo,
  type SignalDefinition,
} from '@temporalio/workflow';

/** Far below Temporal's limits, and low enough that no run of a pool can reach 2,000 open children. */
const MAX_EVENTS = 2500;

/** The version of all state that is carried from one run to the next. */
export const STATE_VERSION = 2;

export function historyIsLong(): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  return continueAsNewSuggested || historyLength > MAX_EVENTS;
}

/** The place for migrations. A plain error fails the workflow task, not the workflow, which waits for a newer worker. */
export function openCarried<State extends { version: number }>(carried: State): State {
  if (carried.version === STATE_VERSION) return carried;
  // Version 2 only adds keys. Its number keeps a worker that would ignore them from running the workflow.
  if (carried.version === 1) return { ...carried, version: STATE_VERSION };
  throw new Error(`State of version ${carried.version} needs a newer worker; this one reads ${STATE_VERSION}.`);
}

/** False if no such workflow is open. */
export async function signalIfOpen<Args extends unknown[]>(
  workflowId: string,
  signal: SignalDefinition<Args>,
  ...args: Args
): Promise<boolean> {
  try {
    await getExternalWorkflowHandle(workflowId).signal(signal, ...args);
    return true;
  } catch (error) {
    if (error instanceof ApplicationFailure && error.type === 'ExternalWorkflowExecutionNotFound') return false;
    throw error;
  }
}
