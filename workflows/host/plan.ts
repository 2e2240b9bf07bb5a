// What `muster plan` says of a host, by the decision that an apply would make.
import type { HostFacts } from '../../activities/index.js';
import type { Consent } from '../../model/consent.js';
import type { Cause } from '../../model/reasons.js';
import type { PlanItem } from '../../model/reports.js';
import type { HostSpec } from '../../model/spec.js';
import { hardwareFingerprint, settingsFingerprint, type NodeView } from '../../protocol/host.js';
import { needsErase } from './causes.js';
import { stepTowardsSpec, type Situation, type Step } from './decide.js';

/** Fills in the item, and gives what would block the host. */
export function planHost(item: PlanItem, spec: HostSpec, consent: Consent, facts: HostFacts): Cause | undefined {
  const { node, conflict, deployed } = facts;
  item.create = node ? 0 : 1;
  if (node) item.resolved = [{ key: 'node', name: spec.name, id: node.uuid }];
  if (conflict) return conflict;
  if (node && !node.stamped) item.notes.push(`Node ${node.uuid} would be taken over.`);

  let step = stepTowardsSpec({ spec, consent, node, deployed });
  let abandons = false;
  let next = node;
  if (step.do === 'enroll' || step.do === 'configure') {
    abandons = step.abandons === true;
    // Neither touches the machine, so what matters is the step after.
    const [settings, hardware] = [settingsFingerprint(spec), hardwareFingerprint(spec)];
    const { adoptOnly, image } = step.marks;
    next = {
      ...(node ?? ENROLLED),
      stamped: true,
      instance: 'ours',
      settings,
      hardware,
      adoptOnly,
      image,
    };
    const situation: Situation = { spec, consent, node: next, deployed: abandons ? undefined : deployed };
    step = stepTowardsSpec(situation);
    if (adoptOnly) item.notes.push('It would be adopted as it runs, and never erased.');
  }
  if (next && leadsToErasing(spec, next, step)) {
    if (!spec.erase) return needsErase({ ...next, uuid: node?.uuid ?? spec.name });
    item.notes.push('Its disks would be erased.');
  }
  if (abandons || ('abandons' in step && step.abandons)) Object.assign(item, { action: 'replace', replace: 1 });
  return step.do === 'stop' ? step.cause : undefined;
}

function leadsToErasing({ erase, image }: HostSpec, { adoptOnly, state }: NodeView, step: Step): boolean {
  if (adoptOnly) return false;
  if (state === 'active') return step.do === 'undeploy';
  return image !== undefined || (erase === true && state !== 'available');
}

const ENROLLED = { uuid: '', state: 'enroll', moving: false, switchingPower: false, inspected: false, seen: '' };
