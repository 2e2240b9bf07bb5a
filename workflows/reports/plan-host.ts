// What `muster plan` says of a host, by the decision that an apply would make.
import type { HostFacts } from '../../activities/index.js';
import type { Consent } from '../../model/consent.js';
import type { Cause } from '../../model/reasons.js';
import type { PlanItem } from '../../model/reports.js';
import type { HostSpec } from '../../model/spec.js';
import { hardwareFingerprint, settingsFingerprint, type NodeView } from '../../protocol/host.js';
import { needsErase } from '../host/causes.js';
import { decideTowardsSpec, mayLoseDisks, type Decision, type Situation } from '../host/decide.js';
import { assign } from '../runtime/assign.js';

/** Fills in the item, and gives what would block the host. */
export function planHost(item: PlanItem, spec: HostSpec, consent: Consent, facts: HostFacts): Cause | undefined {
  const { node, conflict, deployed } = facts;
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
    };
    const situation: Situation = { spec, consent, node: next, deployed: losesDisks ? undefined : deployed };
    decision = decideTowardsSpec(situation);
    if (adoptOnly) item.notes.push('It would be adopted as it runs, and never erased.');
  }
  if (next && leadsToErasing(spec, next, decision)) {
    if (!spec.erase) return needsErase({ ...next, uuid: node?.uuid ?? spec.name });
    item.notes.push('Its disks would be erased.');
    item.lost = [{ ref: item.ref, kind: 'hostDisks' }];
  }
  if (next?.adoptOnly) item.adoptOnly = true;
  if (losesDisks || mayLoseDisks(decision))
    assign(item, { action: 'replace', replace: 1, going: [{ ref: item.ref, action: 'replace' }] });
  return decision.do === 'stop' ? decision.cause : undefined;
}

function leadsToErasing({ erase, image }: HostSpec, { adoptOnly, state }: NodeView, decision: Decision): boolean {
  if (adoptOnly) return false;
  if (state === 'active') return decision.do === 'undeploy';
  return image !== undefined || (erase === true && state !== 'available');
}

const ENROLLED = { uuid: '', state: 'enroll', moving: false, switchingPower: false, inspected: false, seen: '' };
