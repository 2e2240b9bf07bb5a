// What a host says when it cannot go on.
import { formatDuration } from '../../model/duration.js';
import type { Cause, Reason } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import { SETUP_STEPS, setupFingerprint, type NodeChange, type NodeView, type SetupStep } from '../../protocol/host.js';

const FAILED_STATES: Record<string, [Reason, string]> = {
  enroll: ['RegistrationFailed', 'verify'],
  'inspect failed': ['InspectionFailed', 'inspect'],
  'clean failed': ['CleaningFailed', 'clean'],
  'deploy failed': ['DeployFailed', 'deploy'],
  'adopt failed': ['AdoptionFailed', 'adopt'],
  error: ['UndeployFailed', 'undeploy'],
};

const SETUP_REASONS: Record<SetupStep, Reason> = { bios: 'BiosFailed', raid: 'RaidFailed' };

/** How the work that Ironic has just finished went wrong, if it did. `action` is absent for work that another party began. */
export function failureOf(spec: HostSpec, node: NodeView, action: NodeChange | undefined): Cause | undefined {
  const fault = node.lastError;
  if (action && 'wanted' in action)
    return setupFailureOf(node, action.do, action.wanted === setupFingerprint(spec, action.do));
  if (action?.do === 'clean' && node.state === 'available') return undoneByCleaning(node);
  if (action?.do === 'power') {
    const wanted = action.on ? 'on' : 'off';
    const message = `Ironic could not power node ${node.uuid} ${wanted}.`;
    return node.power === `power ${wanted}` ? undefined : { reason: 'PowerFailed', message, fault };
  }
  const [reason, verb] = FAILED_STATES[node.state] ?? [];
  return reason && { reason, message: `Ironic could not ${verb} node ${node.uuid}.`, fault };
}

/** Ironic can report success for a setting that never applied, so the node is compared with the spec again. */
function setupFailureOf(node: NodeView, step: SetupStep, isStillWanted: boolean): Cause | undefined {
  const hasFailed = node.state === 'clean failed' || node.maintenance?.by === 'cleaning';
  const difference = isStillWanted && node.differences?.[step];
  if (!hasFailed && !difference) return undefined;
  const message = `The ${step.toUpperCase()} of node ${node.uuid} was not set${difference ? `: ${difference}` : ''}.`;
  return { reason: SETUP_REASONS[step], message, fault: node.lastError ?? node.maintenance?.note };
}

/** Without a failure here, the host would set the machine up and clean it in turn, for ever and without a pause. */
function undoneByCleaning({ uuid, differences }: NodeView): Cause | undefined {
  const step = SETUP_STEPS.find((each) => differences?.[each]);
  if (!step) return undefined;
  const message = `After its cleaning, the ${step.toUpperCase()} of node ${uuid} is not as the spec says: ${differences?.[step]}.`;
  const remedy = `It is set again. If this repeats, take the ${step} steps out of the conductor's automated cleaning.`;
  return { reason: SETUP_REASONS[step], message, remedy };
}

export function overdue({ uuid, state, lockedBy, lastError }: NodeView, waitedMs: number): Cause {
  const lock = lockedBy ? `, locked by conductor ${lockedBy},` : '';
  const message = `Node ${uuid} is still in state "${state}"${lock} after ${formatDuration(waitedMs)}.`;
  // Only the states that wait for the machine are without a lock by design.
  const stranded = !lockedBy && state.endsWith('ing');
  const remedy = stranded ? 'No conductor is working on it, as after a crash. Restart the conductor.' : undefined;
  const held = state.endsWith(' hold') ? `A step holds it. Run: openstack baremetal node unhold ${uuid}` : undefined;
  return { reason: 'StepTimeout', message, fault: lastError, remedy: remedy ?? held };
}

export function inMaintenance({ uuid, maintenance }: NodeView): Cause {
  const fault = maintenance?.note;
  if (maintenance?.by === 'operator') {
    return { reason: 'NodeInMaintenance', message: `An operator has put node ${uuid} in maintenance.`, fault };
  }
  // Ironic ends no maintenance by itself but that for a power failure.
  if ((maintenance?.fault ?? 'power failure') !== 'power failure') {
    const message = `Ironic has put node ${uuid} in maintenance, for a ${maintenance?.fault}.`;
    const remedy = `Mend the fault, run openstack baremetal node maintenance unset ${uuid}, and bring the node back to active.`;
    return { reason: 'NodeInMaintenance', message, fault, remedy };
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
