// Turns the members into the pool's own phase and leading problem.
import type { Cause } from '../../model/reasons.js';
import { memberRef } from '../../model/ref.js';
import type { ReplicaCounts } from '../../model/status.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Decision } from './decide.js';
import { countMembers, isInFlight, listMembers } from './members.js';
import { confirmSpec, specInDoubt } from './newer-members.js';
import { pausedMembersStepAside, type PoolRun } from './state.js';

export function summarize(run: PoolRun, { holdingOff, inDoubt }: Decision): void {
  const { data, state, spec } = run;
  const counts = countMembers(data.members, spec.replicas, templateFingerprint(spec.server));
  if (counts.outdated === 0 && counts.building === 0) data.rollTo = undefined;
  run.step = undefined;
  if (run.backingOff()) return;

  const troubled = Object.values(data.members).filter(({ reason, state }) => reason && state !== 'waiting');
  const worst = troubled.find(({ blocked }) => blocked) ?? troubled[0];
  const trouble = worst?.reason && data.troubles[worst.reason];
  const active = counts.building > 0 || (counts.deleting > 0 && worst?.reason !== 'DeleteStuck');
  const complete =
    counts.ready === counts.wanted && counts.waiting + counts.degraded === 0 && data.rollTo === undefined;
  // A failed attempt's problem stays in view until one succeeds. Any other lasts only as long as its cause.
  const failing = state.attempts > 0 && !state.ending;
  const pausedAlone = state.paused ? undefined : awaitedButPaused(run);
  if (!pausedAlone) run.withdraw('MemberPaused');

  if (inDoubt && !state.ending) run.show('Blocked', specInDoubt(run));
  else if (worst?.blocked) run.show('Blocked', trouble);
  else if (holdingOff) run.show('Degraded', tooManyInError(holdingOff, counts, data.troubles.ServerError));
  else if (counts.waiting > 0 && !active) run.show('Waiting', limited(run, counts));
  else if (trouble) run.show(active ? 'Provisioning' : 'Degraded', failing && active ? undefined : trouble);
  else if (pausedAlone) run.show('Waiting', pausedAlone);
  else if (complete && !active && !state.ending) settle(run);
  else {
    if (!failing) state.problem = undefined;
    run.show('Provisioning');
  }
}

/** Set if the only members that are still to come have been paused. */
function awaitedButPaused({ data, spec }: PoolRun): Cause | undefined {
  const awaited = listMembers(data.members).filter(
    (it) => isInFlight(it) || (it.state === 'leaving' && it.paused && !it.dismissed && pausedMembersStepAside(data)),
  );
  if (!awaited[0] || !awaited.every(({ paused }) => paused)) return undefined;
  const ref = memberRef(spec.name, awaited[0].slot);
  const remedy = `Let it go on with muster resume ${ref}, or delete it to have it replaced.`;
  return { reason: 'MemberPaused', message: `${ref} was paused before it was Ready.`, remedy };
}

function settle(run: PoolRun): void {
  confirmSpec(run);
  if (run.obstacle) return run.show('Ready');
  Object.assign(run.data, { width: undefined, troubles: {}, limitedBy: undefined });
  run.ready();
}

function limited({ data, policy }: PoolRun, { ready, wanted, outdated }: ReplicaCounts): Cause {
  const limit = `limited by ${data.limitedBy?.join(' and ') || 'quota'}`;
  if (data.rollTo === undefined) return { reason: 'QuotaExceeded', message: `${ready} of ${wanted} ready, ${limit}.` };
  return {
    reason: 'QuotaExceeded',
    message: `The rollout has no room for a surge, ${limit}: ${ready} of ${wanted} ready, ${outdated} outdated.`,
    remedy: `Raise the quota, or raise policy.maxUnavailable (now ${policy.maxUnavailable}) so that an old member can go first.`,
  };
}

function tooManyInError(count: number, { wanted }: ReplicaCounts, example: Cause | undefined): Cause {
  const message = `${count} of ${wanted} members are in ERROR. That points at the cloud, so none is replaced.`;
  return { reason: 'TooManyUnhealthy', message, fault: example?.fault };
}
