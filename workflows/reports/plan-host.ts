// What `muster plan` says of a host, by the decision that an apply would make.
import type { HostFacts } from '../../activities/index.js';
import type { Consent } from '../../model/consent.js';
import type { Cause } from '../../model/reasons.js';
import type { PlanItem } from '../../model/reports.js';
import type { HostSpec } from '../../model/spec.js';
import {
  hardwareFingerprint,
  isDeployed,
  settingsFingerprint,
  SETUP_STEPS,
  type NodeView,
  type SetupStep,
} from '../../protocol/host.js';
import { needsErase } from '../host/causes.js';
import { decideTowardsSpec, mayLoseDisks, type Decision, type Situation } from '../host/decide.js';
import { warningsOf } from '../host/warnings.js';
import { assign } from '../runtime/assign.js';

/** Fills in the item, and gives what would block the host. */
export function planHost(item: PlanItem, spec: HostSpec, consent: Consent, facts: HostFacts): Cause | undefined {
  const { node, conflict, deployed, obstacle, unchecked = [] } = facts;
  item.create = node ? 0 : 1;
  if (node) item.resolved = [{ key: 'node', name: spec.name, id: node.uuid }];
  if (conflict) return conflict;
  if (node && !node.stamped) item.notes.push(`Node ${node.uuid} would be taken over.`);

  let decision = decideTowardsSpec({ spec, consent, node, deployed });
  let losesDisks = false;
  let next = node;
  if (decision.do === 'enroll' || decision.do === 'configure') {
    losesDisks = mayLoseDisks(decision);
    // Neither change touches the machine, so what matters is the decision that follows.
    const [settings, hardware] = [settingsFingerprint(spec), hardwareFingerprint(spec)];
    const { adoptOnly, image } = decision.marks;
    next = {
      ...(node ?? ENROLLED),
      stamped: true,
      instance: 'ours',
      settings,
      hardware,
      adoptOnly,
      image,
      differences: { ...node?.differences, traits: undefined, resourceClass: undefined },
    };
    const situation: Situation = { spec, consent, node: next, deployed: losesDisks ? undefined : deployed };
    decision = decideTowardsSpec(situation);
    if (adoptOnly) item.notes.push('It would be adopted as it runs, and never erased.');
  }
  if (next?.adoptOnly) item.adoptOnly = true;
  if (next?.cleans === false) item.skipsCleaning = true;
  const replaces = losesDisks || mayLoseDisks(decision);
  const steps = next && !next.adoptOnly && (replaces || !isDeployed(next)) ? setupStepsOf(spec, node) : [];
  const erases = next !== undefined && (leadsToErasing(spec, next, decision) || steps.includes('raid'));
  if (next && erases && !spec.erase) return needsErase({ ...next, uuid: node?.uuid ?? spec.name });
  if (obstacle && (erases || steps.length > 0)) {
    if (replaces && item.action === 'update') item.action = 'refused';
    return obstacle;
  }
  item.notes.push(...steps.map((step) => SETUP_NOTES[step]));
  if (erases) {
    item.notes.push(describeErasing(spec, next));
    if (spec.image || next?.cleans !== false || steps.includes('raid'))
      item.lost = [{ ref: item.ref, kind: 'hostDisks' }];
  }
  const doubts = erases || steps.length > 0 ? unchecked.flatMap((key) => describeDoubt(key, replaces) ?? []) : [];
  const warnings = [...doubts, ...(node && !erases ? warningsOf(spec, node) : [])];
  if (warnings.length > 0) item.warnings = [...(item.warnings ?? []), ...warnings];
  if (replaces) assign(item, { action: 'replace', replace: 1, going: [{ ref: item.ref, action: 'replace' }] });
  return decision.do === 'stop' ? decision.cause : undefined;
}

const SETUP_NOTES: Record<SetupStep, string> = {
  bios: 'The BIOS settings that differ would be set, with a reboot.',
  raid: 'Its RAID volumes would be deleted and built anew.',
};

const DOUBTS: Record<string, string> = {
  driver: 'Whether the node can work with the new driver or interfaces',
  bios: 'Whether the machine has the settings of bios',
  raid: 'Whether the driver can build RAID',
  networks: 'Whether this Ironic uses Neutron, and so needs networks,',
};

function describeDoubt(key: string, replaces: boolean): string | undefined {
  if (replaces) return `${DOUBTS[key]} shows only after the undeploy, which cannot be taken back.`;
  return key === 'driver' ? undefined : `${DOUBTS[key]} is checked later, before anything is erased.`;
}

function setupStepsOf(spec: HostSpec, node: NodeView | undefined): SetupStep[] {
  return SETUP_STEPS.filter((step) =>
    node && !node.moving ? node.differences?.[step] : Object.keys(spec[step] ?? {}).length > 0,
  );
}

function describeErasing({ image }: HostSpec, node: NodeView | undefined): string {
  if (node?.cleans === undefined) return 'Its disks would be erased, unless the conductor has automated cleaning off.';
  if (node.cleans) return 'Its disks would be erased.';
  return `Automated cleaning is off for its node, so old data would stay on its disks${image ? ', except where the image overwrites it' : ''}.`;
}

function leadsToErasing({ erase, image }: HostSpec, node: NodeView, decision: Decision): boolean {
  if (node.adoptOnly) return false;
  if (isDeployed(node)) return decision.do === 'undeploy';
  return image !== undefined || (erase === true && (node.state !== 'available' || decision.do === 'manage'));
}

const ENROLLED = { uuid: '', state: 'enroll', moving: false, switchingPower: false, inspected: false, seen: '' };
