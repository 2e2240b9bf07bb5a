// Turns the members into the pool's own counts, phase and leading problem.
import type { Cause } from '../../model/reasons.js';
import { leaseRef, memberRef } from '../../model/ref.js';
import { capacityOf } from '../../model/scaling.js';
import type { ReplicaCounts } from '../../model/status.js';
import { nameSome } from '../../model/text.js';
import { assign } from '../runtime/assign.js';
import type { Description, Verdict } from '../runtime/resource.js';
import type { Decision } from './decide.js';
import { keptMemberCause } from './failed-members.js';
import { countMembers, isInFlight, isLeaving, isUnsure, type Counts, type Member } from './members.js';
import { confirmSpec, outdatedSpecCause } from './newer-members.js';
import { buildOf, rolloutOf, standingOf } from './observe.js';
import { hasTurnover, isToBeRolled, type Standing } from './situation.js';
import { pausedMembersStepAside, type PoolContext } from './state.js';
import { targetOf } from './target.js';

export function describePool({ spec, data }: PoolContext): Description {
  const waitingLeases = data.leases?.filter(({ granted, inDoubt }) => !granted && !inDoubt).length || undefined;
  // A spec typed into the Temporal UI may not have been checked yet, but then there are no members either.
  if (!data.discovered)
    return { status: { replicas: countMembers(data.members, targetOf(spec), { template: '' }), waitingLeases } };
  const wanted = 'scaling' in spec ? standingOf(spec, data, Date.now()).replicas : spec.replicas;
  const { warnings, sameTemplates } = data;
  const [build, { image, flavor }] = [buildOf(spec, data), spec.server];
  const replicas = countMembers(data.members, wanted, build);
  return {
    status: { replicas, waitingLeases, warnings, image, flavor: typeof flavor === 'string' ? flavor : undefined },
    build: { ...build, sameTemplates },
  };
}

/** Gives no verdict while the pool backs off, as the backoff shows its own phase. */
export function summarize(pool: PoolContext, { tooManyUnhealthy, needsSpecConfirmed }: Decision): Verdict | undefined {
  const { data, intent, progress, retries, spec } = pool;
  const standing = standingOf(spec, data, Date.now());
  const counts = countMembers(data.members, standing.replicas, standing);
  const mayFindOutdated = hasTurnover(standing) ? Object.values(data.members).some(isUnsure) : counts.building > 0;
  const isLeftToRoll = (member: Member): boolean =>
    !isLeaving(member) && !isUnsure(member) && isToBeRolled(standing, member);
  if (!mayFindOutdated && !Object.values(data.members).some(isLeftToRoll)) data.rolloutTemplate = undefined;
  if (data.rolloutTemplate === undefined) data.rolloutImages = undefined;

  const troubled = Object.values(data.members).filter(({ reason, state }) => reason && state !== 'waiting');
  const worst = troubled.find(({ blocked }) => blocked) ?? troubled[0];
  const memberProblem = worst?.reason && data.memberProblems[worst.reason];
  const isRegistering = Object.values(data.members).some((it) => it.registering && it.state === 'ready' && !it.paused);
  const keptMember = keptMemberCause(pool);
  if (!keptMember) progress.clearProblem('FailedServerKept');
  const deleting = counts.deleting - (keptMember ? 1 : 0);
  const working = counts.building > 0 || isRegistering || (deleting > 0 && worst?.reason !== 'DeleteStuck');
  const hasEnough = standing.scaling ? counts.ready >= counts.wanted : counts.ready === counts.wanted;
  const complete = hasEnough && counts.waiting + counts.degraded === 0 && data.rolloutTemplate === undefined;
  // A failed attempt's problem stays in view until an attempt succeeds. Any other problem lasts only as long as its cause.
  const failing = retries.failedAttempts > 0 && !intent.ending;
  // Wanting less mends nothing, so the backoff and the counts are kept for when the pool wants more again.
  const onlyWantsLess = failing && Boolean(standing.scaling ?? data.scaledWhileFailing);
  if (retries.advanceBackoff()) return onlyWantsLess && complete && !working ? { phase: 'Ready' } : undefined;

  const pausedMember = intent.paused ? undefined : pausedMemberCause(pool);
  if (!pausedMember) progress.clearProblem('MemberPaused');
  const awaitedLeases = working && !intent.ending ? undefined : awaitedLeasesCause(pool, counts);
  if (!awaitedLeases) progress.clearProblem('MemberLeased');

  const outdatedSpec = needsSpecConfirmed && !intent.ending && outdatedSpecCause(pool);
  if (outdatedSpec) return { phase: 'Blocked', cause: outdatedSpec };
  if (worst?.blocked) return { phase: 'Blocked', cause: memberProblem };
  if (tooManyUnhealthy) return { phase: 'Degraded', cause: tooManyUnhealthyCause(pool, tooManyUnhealthy, counts) };
  if (counts.waiting > 0 && !working) return { phase: 'Waiting', cause: quotaCause(pool, counts) };
  if (awaitedLeases) return { phase: 'Waiting', cause: awaitedLeases };
  if (memberProblem && !working) return { phase: 'Degraded', cause: memberProblem };
  if (memberProblem) return { phase: 'Provisioning', cause: failing ? undefined : memberProblem };
  if (pausedMember) return { phase: 'Waiting', cause: pausedMember };
  if (keptMember && !working && !complete) return { phase: 'Waiting', cause: keptMember };
  if (complete && !working && !intent.ending) return concludeComplete(pool, onlyWantsLess);
  if (!failing && isServingWell(pool, standing, counts)) return 'serving';
  if (!failing) progress.clearProblem();
  return { phase: 'Provisioning' };
}

function concludeComplete(pool: PoolContext, keepsFailures: boolean): Verdict {
  confirmSpec(pool);
  if (!Object.values(pool.data.members).some(({ askedTo }) => askedTo)) pool.data.awaitingReplacement = undefined;
  // The members are all there, but the failed call stays in view until the cloud answers.
  if (pool.retries.failedCall) return { phase: 'Ready' };
  if (keepsFailures) return 'serving';
  assign(pool.data, {
    width: undefined,
    memberProblems: {},
    limitedBy: undefined,
    groupIsFull: undefined,
    scaledWhileFailing: undefined,
  });
  return 'converged';
}

/** Building and deleting are the daily work of a pool that scales, which may never have a quiet moment. */
function isServingWell({ data, intent, retries }: PoolContext, { scaling }: Standing, counts: Counts): boolean {
  const isTroubled = intent.ending || retries.failedCall || data.rolloutTemplate !== undefined || counts.waiting > 0;
  return scaling !== undefined && !isTroubled && counts.leased > 0 && counts.ready >= scaling.min;
}

/** Set if a delete, a scale-down or a rollout has done all that it can without taking a member from its holder. */
function awaitedLeasesCause({ data, spec, intent, ref }: PoolContext, { leased }: Counts): Cause | undefined {
  if (leased === 0) return undefined;
  const isSurplus = intent.ending !== undefined || leased > capacityOf(spec);
  const rollout = rolloutOf(spec, data);
  const awaited = new Set(
    Object.values(data.members).flatMap((it) => (isSurplus || isToBeRolled(rollout, it) ? it.lease : [])),
  );
  const refs = (data.leases ?? []).filter(({ uid }) => awaited.has(uid)).map(({ name }) => leaseRef(name));
  if (refs.length === 0) return undefined;
  const work = intent.ending ? 'The delete' : isSurplus ? 'The scale-down' : 'The rollout';
  return {
    reason: 'MemberLeased',
    // `muster slurm sync` reads the leases' names from a rollout's message.
    message: `${work} waits for ${nameSome(refs)}.`,
    remedy: intent.ending && `Wait for them to end, or end them with muster delete ${ref} --force.`,
  };
}

/** Set if every member that the pool is still waiting for has been paused. */
function pausedMemberCause({ data, spec }: PoolContext): Cause | undefined {
  const awaited = Object.entries(data.members).filter(
    ([, it]) =>
      isInFlight(it) || (it.state === 'leaving' && it.paused && !it.dismissed && pausedMembersStepAside(data)),
  );
  if (!awaited[0] || !awaited.every(([, { paused }]) => paused)) return undefined;
  const ref = memberRef(spec.name, Number(awaited[0][0]));
  const remedy = `Let it go on with muster resume ${ref}, or delete it to have it replaced.`;
  return { reason: 'MemberPaused', message: `${ref} was paused before it was Ready.`, remedy };
}

function quotaCause({ data, policy }: PoolContext, { ready, wanted, outdated }: ReplicaCounts): Cause {
  const limit = `limited by ${data.limitedBy?.join(' and ') || 'quota'}`;
  if (data.rolloutTemplate === undefined)
    return { reason: 'QuotaExceeded', message: `${ready} of ${wanted} ready, ${limit}.` };
  return {
    reason: 'QuotaExceeded',
    message: `The rollout has no room for a surge, ${limit}: ${ready} of ${wanted} ready, ${outdated} outdated.`,
    remedy: `Raise the quota, or raise policy.maxUnavailable (now ${policy.maxUnavailable}) so that an old member can go first.`,
  };
}

function tooManyUnhealthyCause({ data }: PoolContext, count: number, { wanted }: ReplicaCounts): Cause {
  if (Object.values(data.members).some(({ reason }) => reason === 'NodeUnhealthy')) {
    return {
      reason: 'TooManyUnhealthy',
      message: `${count} of ${wanted} members are unhealthy. That points at a fault which they share, so none is replaced.`,
      remedy:
        'Look for a fault of the registry, the network or the cloud. To replace a member anyway, muster delete it.',
      fault: data.memberProblems.NodeUnhealthy?.message,
    };
  }
  const message = `${count} of ${wanted} members are in ERROR. That points at the cloud, so none is replaced.`;
  return { reason: 'TooManyUnhealthy', message, fault: data.memberProblems.ServerError?.fault };
}
