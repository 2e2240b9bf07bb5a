// What a host does next. It is pure, so that tests can search all paths for a path that erases without consent.
import type { Consent } from '../../model/consent.js';
import type { Cause } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import {
  BROKEN_DEPLOYS,
  hardwareFingerprint,
  IDLE_STATES,
  imageFingerprint,
  isDeployed,
  settingsFingerprint,
  SETUP_STEPS,
  setupFingerprint,
  UNUSED_STATES,
  type Deployment,
  type DiskMarks,
  type NodeChange,
  type NodeView,
} from '../../protocol/host.js';
import * as causes from './causes.js';

export interface Situation {
  spec: HostSpec;
  consent: Consent;
  /** A node without this host's stamp gets here only with `--adopt`, or when the host is ending and will leave the node. */
  node?: NodeView;
  deployed?: Deployment;
  /** The files of the host's secrets may have changed since the secrets were last sent. */
  staleSecrets?: boolean;
}

export type Change = (NodeChange | { do: 'enroll'; marks: DiskMarks }) & {
  /** The stored key of `MAY_LOSE_DISKS`. It has nothing to do with `delete --keep`. */
  abandons?: boolean;
};

export type Decision = Change | { do: 'wait' } | { do: 'done' } | { do: 'stop'; cause: Cause };

/** Marks a change from which on the contents of the disks may be lost. */
const MAY_LOSE_DISKS = { abandons: true };

export function mayLoseDisks(decision: Decision): boolean {
  return 'abandons' in decision && decision.abandons === true;
}

/** Whether the change reboots the machine, may cost it data, or leaves no way on but a cleaning. */
export function mayDoHarm(change: Change, { state, adoptOnly }: NodeView): boolean {
  if (change.do === 'manage') return state === 'available' && !adoptOnly;
  return mayLoseDisks(change) || ['bios', 'raid', 'clean', 'deploy'].includes(change.do);
}

const stop = (cause: Cause): Decision => ({ do: 'stop', cause });

/** A machine is adopt-only if it may run anything other than a deployment that this host made and Ironic still knows. */
function marksOf({ spec, node, deployed }: Situation): DiskMarks {
  const ownDeploy = node?.stamped && isDeployed(node) && node.image !== undefined;
  const inUse = deployed !== undefined || (node !== undefined && !IDLE_STATES.includes(node.state));
  if (spec.externallyProvisioned || node?.adoptOnly || (inUse && !ownDeploy)) {
    return { adoptOnly: true, image: node?.image ?? deployed?.image ?? imageFingerprint(spec) };
  }
  return { image: node?.stamped && !UNUSED_STATES.includes(node.state) ? node.image : undefined };
}

/** The adopt-only mark is cleared only for `--replace` with `erase`, and only where adopting cannot give what the spec asks for. */
function mayClearAdoptOnly({ spec, consent, node, deployed }: Situation, marks: DiskMarks): boolean {
  if (!marks.adoptOnly || !spec.erase || !consent.replace || spec.externallyProvisioned) return false;
  if (marks.image !== imageFingerprint(spec)) return true;
  if (!node) return deployed?.foreign === true && !consent.adopt;
  return IDLE_STATES.includes(node.state) && !['enroll', 'manageable'].includes(node.state);
}

function mustResendSecrets({ spec, staleSecrets }: Situation): boolean {
  return staleSecrets === true && Object.values(spec.driverInfo ?? {}).some((value) => typeof value === 'object');
}

function isConfigured(situation: Situation, node: NodeView, marks: DiskMarks): boolean {
  const { spec } = situation;
  const needsInstance = marks.adoptOnly || node.state === 'active';
  return (
    node.stamped &&
    (needsInstance ? node.instance === 'ours' : node.instance !== 'other') &&
    (node.adoptOnly ?? false) === (marks.adoptOnly ?? false) &&
    node.image === marks.image &&
    node.settings === settingsFingerprint(spec) &&
    (node.hardware === hardwareFingerprint(spec) || !UNUSED_STATES.includes(node.state)) &&
    !node.differences?.traits &&
    (!node.differences?.resourceClass || !UNUSED_STATES.includes(node.state)) &&
    !mustResendSecrets(situation)
  );
}

/** Muster ends a maintenance only if a failed clean or Muster itself began it. */
function decideOnMaintenance(node: NodeView): Decision | undefined {
  if (!node.maintenance) return undefined;
  const ours = node.maintenance.by === 'cleaning' || node.maintenance.by === 'removal';
  return ours ? { do: 'end maintenance' } : stop(causes.inMaintenance(node));
}

export function decideTowardsSpec(situation: Situation): Decision {
  const { spec, consent, node, deployed } = situation;
  if (node?.moving || node?.switchingPower) return { do: 'wait' };
  const marks = marksOf(situation);
  if (mayClearAdoptOnly(situation, marks)) {
    const image = node?.state === 'active' ? marks.image : undefined;
    // A node in a state such as rescue would only be marked again.
    if (!node || image || IDLE_STATES.includes(node.state)) {
      return { do: node ? 'configure' : 'enroll', marks: { image }, ...MAY_LOSE_DISKS };
    }
  }
  if (!node) {
    const mayStillRun = deployed?.foreign && !consent.adopt && !spec.externallyProvisioned;
    return mayStillRun ? stop(causes.VANISHED) : { do: 'enroll', marks };
  }
  if (!isConfigured(situation, node, marks)) return { do: 'configure', marks };
  const next = decideOnMaintenance(node) ?? (marks.adoptOnly ? towardsAdopted : towardsDeployed)(situation, node);
  return next ?? towardsPower(spec, node);
}

function towardsAdopted({ spec }: Situation, node: NodeView): Decision | undefined {
  const { state } = node;
  if (state === 'enroll') return { do: 'verify' };
  if (state === 'manageable' || state === 'adopt failed') return { do: 'adopt' };
  if (state === 'active') {
    return spec.externallyProvisioned || node.image === imageFingerprint(spec)
      ? undefined
      : stop(causes.outdated(node));
  }
  const manageable = ['available', 'inspect failed', 'clean failed'].includes(state);
  if (spec.externallyProvisioned && manageable) return { do: 'manage' };
  return stop(IDLE_STATES.includes(state) ? causes.notAdoptable(node) : causes.unexpectedState(node));
}

function towardsDeployed({ spec, consent }: Situation, node: NodeView): Decision | undefined {
  const ifMayErase = (decision: Decision): Decision => (spec.erase ? decision : stop(causes.needsErase(node)));
  const step = SETUP_STEPS.find((each) => node.differences?.[each]);
  // A BIOS setting erases nothing, but a host that is to be erased without consent may be in use, and is not rebooted.
  const ifMaySetUp = (decision: Decision): Decision => (spec.raid || spec.image ? ifMayErase(decision) : decision);
  if (node.inService) return stop(causes.unexpectedState(node));
  switch (node.state) {
    case 'enroll':
      return { do: 'verify' };
    case 'inspect failed':
      return { do: spec.inspect ? 'inspect' : 'manage' };
    case 'clean failed':
      return { do: 'manage' };
    case 'manageable':
      if (spec.inspect && !node.inspected) return { do: 'inspect' };
      if (step) return ifMaySetUp({ do: step, wanted: setupFingerprint(spec, step) });
      return spec.erase || spec.image ? ifMayErase({ do: 'clean' }) : undefined;
    case 'available':
      if (step) return ifMaySetUp({ do: 'manage' });
      return spec.image && ifMayErase({ do: 'deploy' });
    case 'active':
      if (node.image === imageFingerprint(spec)) return undefined;
      return consent.replace ? ifMayErase({ do: 'undeploy', ...MAY_LOSE_DISKS }) : stop(causes.outdated(node));
    default:
      return ifMayErase({ do: 'undeploy' });
  }
}

function towardsPower({ online, externallyProvisioned }: HostSpec, { state, power }: NodeView): Decision {
  const on = online ?? (state === 'active' && !externallyProvisioned ? true : undefined);
  return on === undefined || power === (on ? 'power on' : 'power off') ? { do: 'done' } : { do: 'power', on };
}

/** Undeploys a failed deploy, before the backoff. */
export function decideRollback(situation: Situation): Decision {
  const decision = decideTowardsSpec({ ...situation, staleSecrets: false });
  return decision.do === 'wait' || decision.do === 'undeploy' ? decision : { do: 'done' };
}

export function decideRemoval(situation: Situation): Decision {
  const { spec, node } = situation;
  if (!node?.stamped) return { do: 'done' };
  if (node.moving || node.switchingPower) return { do: 'wait' };
  if (node.instance === 'other') return { do: 'release' };
  if (node.maintenance?.by === 'operator') return stop(causes.inMaintenance(node));
  const deployed = node.state === 'active' || BROKEN_DEPLOYS.includes(node.state);
  const marks = marksOf(situation);
  // Removing the node now would leave the machine running with its data.
  if (node.inService && spec.erase && !marks.adoptOnly)
    return stop(node.maintenance ? causes.inMaintenance(node) : causes.unexpectedState(node));
  if (deployed && spec.erase && !marks.adoptOnly) {
    // A host that is ending takes no new spec, so correcting a secret's file is the only way to reach the BMC again.
    if (node.maintenance?.by === 'fault' && mustResendSecrets(situation)) return { do: 'configure', marks };
    return decideOnMaintenance(node) ?? { do: 'undeploy', ...MAY_LOSE_DISKS };
  }
  return { do: node.enrolled ? 'remove' : 'release' };
}

/** `delete --keep` is the way out of a wait, so it leaves the stamp on a node that Ironic is still working on. */
export function decideAbandon({ node }: Situation): Decision {
  return { do: node?.stamped && !node.moving ? 'release' : 'done' };
}
