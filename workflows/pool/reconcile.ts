import { allHandlersFinished, condition } from '@temporalio/workflow';
import { memberName } from '../../model/ref.js';
import { resolveScaling } from '../../model/scaling.js';
import { nameSome } from '../../model/text.js';
import { assign } from '../runtime/assign.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import type { Timer } from '../runtime/resource.js';
import { checkMembers } from './check-members.js';
import { checkServers, checkServersLater, mayCheckServers } from './check-servers.js';
import { decide, type Decision } from './decide.js';
import type { RemovalReason } from './disruption.js';
import { dismissKeptMember, hasKeptMember } from './failed-members.js';
import { markIdleMembers } from './idle.js';
import { backOffSlot, freshResolvedTemplate, launchWidth, resolveNames, slotsBackingOff } from './launch.js';
import { awaitReplacement } from './member-story.js';
import { dismiss, isLeaving } from './members.js';
import { isOutdatedNow, standingOf } from './observe.js';
import { sendOrders } from './orders.js';
import { chooseRecalls, recallMembers } from './recall.js';
import { giveTurns } from './in-place.js';
import { expiryOf, idleTimeoutOf, rosterOf, type Situation } from './situation.js';
import { clearVacancies, restartLostMembers, startMembers } from './start-members.js';
import { pausedMembersStepAside, type PoolContext } from './state.js';
import { summarize } from './summary.js';
import { isFull } from './target.js';
import { mayHaveTooManyNames } from './vacancies.js';

const STORY_OF_REMOVAL: Record<RemovalReason, string> = {
  used: ' after use',
  surplus: '',
  idle: ' for lack of use',
  outdated: ' to make room for the rollout',
  unhealthy: ' to replace it',
};

/** One pass: observe, decide, act, show the result, and wait for a change. */
export async function reconcile(pool: PoolContext): Promise<void> {
  const { data, intent } = pool;
  data.passIsDue = false;
  if (Date.now() >= (data.checkMembersAtMs ?? Infinity)) await checkMembers(pool);
  if (mayAct(pool) && isProbeDue(pool)) await probeCloud(pool);
  if (isUpdateUnderWay()) await condition(allHandlersFinished);
  if (intent.ending) dismissAllButLeased(pool);
  if ('scaling' in pool.spec) markIdleMembers(data.members, Date.now());

  if (mayAct(pool) && Object.values(data.members).some(({ draining }) => draining)) {
    recallMembers(pool, chooseRecalls(observe(pool)));
  }

  let decision = decide(observe(pool));
  if (mayAct(pool) && decision.needsServersChecked && mayCheckServers(pool)) {
    await checkServers(pool);
    if (isUpdateUnderWay()) await condition(allHandlersFinished);
    decision = decide(observe(pool));
  }
  if (mayAct(pool) && leadsToBuild(decision) && !freshResolvedTemplate(pool)) {
    await resolveNames(pool);
    if (isUpdateUnderWay()) await condition(allHandlersFinished);
    // Members have gone on reporting meanwhile.
    decision = decide(observe(pool));
  }

  if (mayAct(pool) && decision.needsServersChecked) checkServersLater(pool);
  noteBrake(pool, decision);
  if (mayAct(pool) && hasKeptMember(data)) makeRoom(pool);
  if (mayAct(pool)) await act(pool, decision);
  if (mayAct(pool)) giveTurns(pool);
  if (!intent.paused) await restartLostMembers(pool);
  if (isUpdateUnderWay()) await condition(allHandlersFinished);
  // Decided afresh, as the spec may have changed during any wait above, and this can delete data.
  if (!intent.paused && hasVacancies(pool)) await clearVacancies(pool, namesToClear(pool));
  if (data.namesAreInDoubt && !mayHaveTooManyNames(standingOf(pool.spec, data, Date.now())))
    data.namesAreInDoubt = undefined;
  if (isUpdateUnderWay()) await condition(allHandlersFinished);
  await sendOrders(pool);

  pool.conclude(() => summarize(pool, decision));
  if (!intent.ending || !isEmpty(pool)) await waitForChange(pool);
}

/** A reset delivers all later updates at once, at whichever wait it resumes. Only the last of them says what is wanted. */
function isUpdateUnderWay(): boolean {
  return !allHandlersFinished() && patchedInFormat2('finish-updates-first');
}

export function isEmpty(pool: PoolContext): boolean {
  return Object.keys(pool.data.members).length === 0 && !pool.data.leases?.length && !hasVacancies(pool);
}

function hasVacancies({ data }: PoolContext): boolean {
  return Object.keys(data.vacancies ?? {}).length > 0;
}

function namesToClear(pool: PoolContext): number[] {
  return pool.intent.ending
    ? Object.keys(pool.data.vacancies ?? {}).map(Number)
    : (decide(observe(pool)).surplusNames ?? []);
}

/** The members hear of the pool's ending all at once. A member that is released later needs an order of its own. */
function dismissAllButLeased({ data }: PoolContext): void {
  for (const member of Object.values(data.members)) {
    if (member.lease || member.dismissed) continue;
    if (data.leases) dismiss(member);
    else member.dismissed = true;
  }
}

/** A failed server is kept only in a place that the pool has to spare or has yet to fill. */
function makeRoom(pool: PoolContext): void {
  const situation = observe(pool);
  if (isFull(situation, rosterOf(situation))) dismissKeptMember(pool.data);
}

function observe(pool: PoolContext): Situation {
  const { data, spec } = pool;
  return {
    ...standingOf(spec, data, Date.now()),
    width: launchWidth(pool),
    slotsBackingOff: slotsBackingOff(pool),
    serversAreInDoubt: data.serversAreInDoubt,
    pausedHoldUp: !pausedMembersStepAside(data),
    healingRests: data.brakeHolds === true || Date.now() < (data.healFromMs ?? 0),
  };
}

/** Nodes that failed together recover one by one. The last of them get as long to recover as a single one would. */
function noteBrake({ data, policy }: PoolContext, { tooManyUnhealthy }: Decision): void {
  if (tooManyUnhealthy) {
    data.brakeHolds ||= Object.values(data.members).some(({ reason }) => reason === 'NodeUnhealthy') || undefined;
  } else if (data.brakeHolds) assign(data, { brakeHolds: undefined, healFromMs: Date.now() + policy.unhealthyAfterMs });
}

async function act(pool: PoolContext, decision: Decision): Promise<void> {
  const { launches, remove, surplusNames } = decision;
  for (const slot of surplusNames ? [...surplusNames, ...remove.idle] : []) {
    const member = pool.data.members[slot];
    if (member && (isLeaving(member) || remove.surplus.includes(slot) || remove.idle.includes(slot)))
      member.dropped = true;
  }
  for (const reason of ['used', 'surplus', 'idle'] as const) dismissMembers(pool, remove[reason], reason);
  pool.data.quotaWanted = undefined;
  const resolved = freshResolvedTemplate(pool);
  // No member is removed in order to be built again unless the template resolves.
  if (!resolved) return void (pool.data.passIsDue ||= leadsToBuild(decision));
  dismissMembers(pool, remove.outdated, 'outdated');
  dismissMembers(pool, remove.unhealthy, 'unhealthy');
  for (const slot of remove.unhealthy) {
    backOffSlot(pool, slot);
    awaitReplacement(pool, slot);
  }
  if (launches.size > 0) await startMembers(pool, launches, resolved);
}

function mayAct({ intent }: PoolContext): boolean {
  return !intent.paused && !intent.ending;
}

function leadsToBuild({ launches, remove }: Decision): boolean {
  return launches.size + remove.outdated.length + remove.unhealthy.length > 0;
}

function dismissMembers(pool: PoolContext, slots: readonly number[], reason: RemovalReason): void {
  const { data, spec, progress } = pool;
  if (slots.length === 0) return;
  const members = slots.flatMap((slot) => data.members[slot] ?? []);
  for (const member of members) {
    dismiss(member, reason === 'surplus' && isOutdatedNow(pool, member) ? 'outdated' : reason);
    if (reason === 'unhealthy') member.healing = true;
  }
  const names = slots.map((slot) => memberName(spec.name, slot));
  const areReplaced = reason === 'surplus' && members.every(({ dismissedFor }) => dismissedFor === 'outdated');
  progress.addEvent(`Removing ${nameSome(names)}${areReplaced ? ' as outdated' : STORY_OF_REMOVAL[reason]}.`);
}

/** A failed call is due to be made again, or the audit could not read the cloud. */
function isProbeDue({ data, retries: { failedCall } }: PoolContext): boolean {
  return failedCall ? Date.now() >= failedCall.untilMs : data.probeIsDue === true;
}

/** A pool only tries its calls to the cloud, and never waits for one to succeed, as it must go on sending orders meanwhile. */
function probeCloud(pool: PoolContext): Promise<void> {
  pool.data.probeIsDue = false;
  return pool.tryCall('Check that the cloud answers', (activities) => activities.probeCloud(pool.pin));
}

function waitForChange(pool: PoolContext): Promise<void> {
  const { data, intent, retries } = pool;
  const [paused, backoff, callAgainAtMs] = [intent.paused, retries.backoff, retries.failedCall?.untilMs];
  const hasChanged = (): boolean =>
    data.passIsDue === true ||
    intent.paused !== paused ||
    retries.backoff !== backoff ||
    retries.failedCall?.untilMs !== callAgainAtMs;
  return pool.waitUntil(hasChanged, nextTimer(pool));
}

function nextTimer(pool: PoolContext): Timer | undefined {
  const { data, progress } = pool;
  const { backoff, failedCall } = pool.retries;
  const replacements = Object.entries(data.slotBackoffs).filter(([slot]) => data.members[Number(slot)]?.replaceable);
  const timers = [
    { untilMs: backoff?.untilMs, summary: `Back off after ${progress.problem?.reason}` },
    { untilMs: failedCall?.untilMs, summary: `Call again after ${failedCall?.problem.reason}` },
    ...replacements.map(([, slot]) => ({ untilMs: slot.untilMs, summary: 'Back off before another replacement' })),
    { untilMs: data.healFromMs, summary: 'Give the last unhealthy members time to recover' },
    ...memberTimers(pool),
  ].filter((timer): timer is Timer => (timer.untilMs ?? 0) > Date.now());
  if (data.checkMembersAtMs !== undefined)
    timers.push({ untilMs: data.checkMembersAtMs, summary: 'Count the members again' });
  return timers.toSorted((a, b) => a.untilMs - b.untilMs)[0];
}

function memberTimers({ data, spec, policy }: PoolContext): Timer[] {
  const scaling = resolveScaling(spec);
  if (!scaling && !policy.maxAgeMs) return [];
  return Object.values(data.members)
    .filter(({ lease, dismissed }) => !lease && !dismissed)
    .flatMap((member) => [
      { untilMs: idleTimeoutOf(member, scaling), summary: 'Until a member has been idle for idleTimeout' },
      { untilMs: expiryOf(member, policy), summary: 'Until a member reaches maxAge' },
    ])
    .filter(({ untilMs }) => untilMs < Infinity);
}
