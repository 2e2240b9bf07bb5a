// Turns the members into the pool's own counts, phase and leading problem.
import type { Cause } from '../../model/reasons.js';
import { memberRef } from '../../model/ref.js';
import type { ReplicaCounts, Status } from '../../model/status.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { assign } from '../runtime/assign.js';
import type { Verdict } from '../runtime/resource.js';
import type { Decision } from './decide.js';
import { countMembers, isInFlight, listMembers } from './members.js';
import { confirmSpec, outdatedSpecCause } from './newer-members.js';
import { pausedMembersStepAside, type PoolContext } from './state.js';
import { targetOf } from './target.js';

export function describePool({ spec, data }: PoolContext): { status: Partial<Status> } {
  // A spec typed into the Temporal UI may not have been checked yet, but then there are no members either.
  const template = data.discovered ? templateFingerprint(spec.server) : '';
  return { status: { replicas: countMembers(data.members, targetOf(spec), template) } };
}

/** Gives no verdict while the pool backs off, as the backoff shows its own phase. */
export function summarize(pool: PoolContext, { tooManyInError, needsSpecConfirmed }: Decision): Verdict | undefined {
  const { data, intent, progress, retries, spec } = pool;
  const counts = countMembers(data.members, targetOf(spec), templateFingerprint(spec.server));
  if (counts.outdated === 0 && counts.building === 0) data.rolloutTemplate = undefined;
  if (retries.advanceBackoff()) return undefined;

  const troubled = Object.values(data.members).filter(({ reason, state }) => reason && state !== 'waiting');
  const worst = troubled.find(({ blocked }) => blocked) ?? troubled[0];
  const memberProblem = worst?.reason && data.memberProblems[worst.reason];
  const working = counts.building > 0 || (counts.deleting > 0 && worst?.reason !== 'DeleteStuck');
  const complete =
    counts.ready === counts.wanted && counts.waiting + counts.degraded === 0 && data.rolloutTemplate === undefined;
  // A failed attempt's problem stays in view until an attempt succeeds. Any other problem lasts only as long as its cause.
  const failing = retries.failedAttempts > 0 && !intent.ending;
  const pausedMember = intent.paused ? undefined : pausedMemberCause(pool);
  if (!pausedMember) progress.clearProblem('MemberPaused');

  if (needsSpecConfirmed && !intent.ending) return { phase: 'Blocked', cause: outdatedSpecCause(pool) };
  if (worst?.blocked) return { phase: 'Blocked', cause: memberProblem };
  if (tooManyInError) return { phase: 'Degraded', cause: tooManyInErrorCause(pool, tooManyInError, counts) };
  if (counts.waiting > 0 && !working) return { phase: 'Waiting', cause: quotaCause(pool, counts) };
  if (memberProblem && !working) return { phase: 'Degraded', cause: memberProblem };
  if (memberProblem) return { phase: 'Provisioning', cause: failing ? undefined : memberProblem };
  if (pausedMember) return { phase: 'Waiting', cause: pausedMember };
  if (complete && !working && !intent.ending) return concludeComplete(pool);
  if (!failing) progress.clearProblem();
  return { phase: 'Provisioning' };
}

function concludeComplete(pool: PoolContext): Verdict {
  confirmSpec(pool);
  // The members are all there, but the failed call stays in view until the cloud answers.
  if (pool.retries.failedCall) return { phase: 'Ready' };
  assign(pool.data, { width: undefined, memberProblems: {}, limitedBy: undefined });
  return 'converged';
}

/** Set if every member that the pool is still waiting for has been paused. */
function pausedMemberCause({ data, spec }: PoolContext): Cause | undefined {
  const awaited = listMembers(data.members).filter(
    (it) => isInFlight(it) || (it.state === 'leaving' && it.paused && !it.dismissed && pausedMembersStepAside(data)),
  );
  if (!awaited[0] || !awaited.every(({ paused }) => paused)) return undefined;
  const ref = memberRef(spec.name, awaited[0].slot);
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

function tooManyInErrorCause({ data }: PoolContext, count: number, { wanted }: ReplicaCounts): Cause {
  const message = `${count} of ${wanted} members are in ERROR. That points at the cloud, so none is replaced.`;
  return { reason: 'TooManyUnhealthy', message, fault: data.memberProblems.ServerError?.fault };
}
