// What a host says when it cannot go on.
import { formatDuration } from '../../model/duration.js';
import type { Cause, Reason } from '../../model/reasons.js';
import type { NodeChange, NodeView } from '../../protocol/host.js';

const FAILED_STATES: Record<string, [Reason, string]> = {
  enroll: ['RegistrationFailed', 'verify'],
  'inspect failed': ['InspectionFailed', 'inspect'],
  'clean failed': ['CleaningFailed', 'clean'],
  'deploy failed': ['DeployFailed', 'deploy'],
  'adopt failed': ['AdoptionFailed', 'adopt'],
  error: ['UndeployFailed', 'undeploy'],
};

/** How the work that Ironic has just finished went wrong, if it did. `action` is absent for work that another party began. */
export function failureOf(node: NodeView, action: NodeChange | undefined): Cause | undefined {
  const fault = node.lastError;
  if (action?.do === 'power') {
    const wanted = action.on ? 'on' : 'off';
    const message = `Ironic could not power node ${node.uuid} ${wanted}.`;
    return node.power === `power ${wanted}` ? undefined : { reason: 'PowerFailed', message, fault };
  }
  const [reason, verb] = FAILED_STATES[node.state] ?? [];
  return reason && { reason, message: `Ironic could not ${verb} node ${node.uuid}.`, fault };
}

export function overdue({ uuid, state, lockedBy, lastError }: NodeView, waitedMs: number): Cause {
  const lock = lockedBy ? `, locked by conductor ${lockedBy},` : '';
  const message = `Node ${uuid} is still in state "${state}"${lock} after ${formatDuration(waitedMs)}.`;
  // Only the states that wait for the machine are without a lock by design.
  const stranded = !lockedBy && state.endsWith('ing');
  const remedy = stranded ? 'No conductor is working on it, as after a crash. Restart the conductor.' : undefined;
  return { reason: 'StepTimeout', message, fault: lastError, remedy };
}

export function inMaintenance({ uuid, maintenance }: NodeView): Cause {
  const fault = maintenance?.note;
  if (maintenance?.by === 'operator') {
    return { reason: 'NodeInMaintenance', message: `An operator has put node ${uuid} in maintenance.`, fault };
  }
  const remedy =
    "Make the BMC reachable, or correct driverInfo (after a secret's file, run muster retry). Ironic then ends the maintenance by itself. muster delete --keep leaves the node as it is.";
  return { reason: 'NodeInMaintenance', message: `Ironic has put node ${uuid} in maintenance.`, fault, remedy };
}

export function needsErase({ uuid, state }: NodeView): Cause {
  return {
    reason: 'EraseRequired',
    message: `Node ${uuid} is in state "${state}", and to go on would erase its disks.`,
  };
}

export function outdated({ uuid }: NodeView): Cause {
  const remedy = 'Apply the spec that it was deployed from, or apply this one with erase: true and --replace.';
  return { reason: 'ReplaceRequired', message: `Node ${uuid} was not deployed from this spec.`, remedy };
}

export function notAdoptable({ uuid, state, lastError }: NodeView): Cause {
  return {
    reason: 'ReplaceRequired',
    message: `Node ${uuid} was deployed and is now in state "${state}", which was not Muster's doing.`,
    fault: lastError,
    remedy:
      'To deploy it anew, apply with erase: true, without externallyProvisioned, and with --replace. If it still runs, make the node manageable, and it is adopted.',
  };
}

export function unexpectedState({ uuid, state, lastError }: NodeView): Cause {
  return { reason: 'UnexpectedState', message: `Node ${uuid} is in state "${state}".`, fault: lastError };
}

export const VANISHED: Cause = {
  reason: 'ForeignOwner',
  message: 'This machine was deployed under another owner, whose node has gone from Ironic. It may still be running.',
  remedy: 'Apply again with --adopt if it is, or with erase: true and --replace to deploy it anew.',
};
