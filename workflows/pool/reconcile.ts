import { allHandlersFinished, condition } from '@temporalio/workflow';
import { endsAttempt } from '../../model/reasons.js';
import { memberName, memberRef } from '../../model/ref.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { backoffDelayMs } from '../lifecycle/backoff.js';
import { causeOf, Interrupted } from '../lifecycle/failures.js';
import type { Timer } from '../lifecycle/lifecycle.js';
import { patchedInFormat2 } from '../patches.js';
import { steps, type Steps } from '../steps.js';
import { takeCensus } from './census.js';
import { decide, type Decision } from './decide.js';
import { sendOrders } from './orders.js';
import { fillSlots, recoverLost } from './start-members.js';
import { dismiss, pausedMembersStepAside, type PoolRun } from './state.js';
import { summarize } from './summary.js';

/** One batch shares a resolution of its names. */
const PLAN_LIFE_MS = 60_000;

/** One pass: account for the members, decide, act, show the result, and wait for news. */
export async function reconcile(run: PoolRun): Promise<void> {
  const { data, state } = run;
  data.news = false;
  if (Date.now() >= (data.censusAtMs ?? Infinity)) reportClash(run, await takeCensus(run));
  const acting = (): boolean => !state.paused && !state.ending;
  if (acting() && !isObstructed(run) && (data.cloudInDoubt || run.obstacle)) {
    data.cloudInDoubt = false;
    await tryCall(run, 'Check that the cloud answers', (steps) => steps.probeCloud(run.pin));
  }

  // A reset delivers all later updates at once, and only the last of them says how many members are wanted.
  if (!allHandlersFinished() && decideNow(run).surplus.length > 0 && patchedInFormat2('finish-updates-first')) {
    await condition(allHandlersFinished);
  }
  if (state.ending) for (const member of Object.values(data.members)) member.dismissed = true;
  let decision = decideNow(run);
  const builds = decision.start.length + decision.makeRoom.length + decision.heal.length > 0;
  if (acting() && builds && !freshPlan(run)) {
    await resolve(run);
    // Members have gone on reporting meanwhile.
    decision = decideNow(run);
  }
  if (acting()) await carryOut(run, decision);
  if (!state.paused) await recoverLost(run);
  await sendOrders(run);

  // An apply that came meanwhile has shown Provisioning, and nothing decided before it may take that back.
  if (run.interrupted) throw new Interrupted();
  summarize(run, decision);
  const { paused, backoff } = state;
  const obstacleEnd = run.obstacle?.untilMs;
  if (state.ending && Object.keys(data.members).length === 0) return;
  await run.wait(
    () =>
      data.news === true ||
      state.paused !== paused ||
      state.backoff !== backoff ||
      run.obstacle?.untilMs !== obstacleEnd,
    nextTimer(run),
  );
}

function isObstructed({ obstacle }: PoolRun): boolean {
  return obstacle !== undefined && Date.now() < obstacle.untilMs;
}

function decideNow(run: PoolRun): Decision {
  const { data, spec, policy } = run;
  const template = templateFingerprint(spec.server);
  const resting = Object.entries(data.healed).filter(([, { restUntilMs }]) => Date.now() < restUntilMs);
  return decide({
    replicas: spec.replicas,
    template,
    policy,
    rolling: data.rollTo === template,
    width: run.backingOff() || run.obstacle ? 0 : Math.min(data.width ?? Infinity, policy.maxInFlight),
    members: data.members,
    resting: new Set(resting.map(([slot]) => Number(slot))),
    pausedHoldUp: !pausedMembersStepAside(data),
  });
}

async function carryOut(run: PoolRun, { start, surplus, makeRoom, heal }: Decision): Promise<void> {
  const { data } = run;
  const plan = freshPlan(run);
  const remove = (slots: readonly number[], why: string): void => {
    for (const slot of slots) dismiss(data.members[slot]);
    const names = slots.slice(0, 5).map((slot) => memberName(run.spec.name, slot));
    if (slots.length > 0)
      run.note(`Removing ${names.join(', ')}${slots.length > 5 ? ` and ${slots.length - 5} more` : ''}${why}.`);
  };
  remove(surplus, '');
  // Nothing is taken away to be built again unless its template resolves.
  if (!plan) return void (data.news ||= start.length + makeRoom.length + heal.length > 0);
  remove(makeRoom, ' to make room for the rollout');
  remove(heal, ' to replace it');
  for (const slot of heal) rest(run, slot);
  if (start.length > 0) await fillSlots(run, start, plan);
}

/** A slot whose replacements keep failing waits longer each time. One that has lasted starts afresh. */
function rest({ data, policy: { backoff } }: PoolRun, slot: number): void {
  const recent = Object.entries(data.healed).filter(([, { restUntilMs }]) => Date.now() < restUntilMs + backoff.maxMs);
  data.healed = Object.fromEntries(recent);
  const count = (data.healed[slot]?.count ?? 0) + 1;
  data.healed[slot] = { count, restUntilMs: Date.now() + backoffDelayMs(backoff, count, Math.random()) };
}

function freshPlan({ data: { plan } }: PoolRun): ResolvedTemplate | undefined {
  return plan && Date.now() < plan.freshUntilMs ? plan.resolved : undefined;
}

async function resolve(run: PoolRun): Promise<void> {
  const template = run.spec.server;
  const resolved = await tryCall(run, 'Resolve names to ids', (steps) =>
    steps.resolveNames({ pin: run.pin, template }),
  );
  if (resolved && template === run.spec.server) run.data.plan = { resolved, freshUntilMs: Date.now() + PLAN_LIFE_MS };
}

/** A pool never waits for a call to come right, as it must go on passing orders and removing members. */
async function tryCall<T>(run: PoolRun, summary: string, call: (steps: Steps) => Promise<T>): Promise<T | undefined> {
  try {
    const result = await call(steps(summary));
    run.obstacle = undefined;
    return result;
  } catch (error) {
    const cause = causeOf(error);
    if (run.interrupted) return undefined;
    if (endsAttempt(cause)) run.fail(cause);
    else run.obstruct(cause);
    return undefined;
  }
}

function reportClash(run: PoolRun, [slot]: readonly number[]): void {
  if (slot === undefined || run.state.ending) return;
  run.fail({
    reason: 'NameClash',
    message: `${memberRef(run.spec.name, slot)} is a standalone server, but the pool needs that name.`,
  });
}

function nextTimer({ data, state, obstacle }: PoolRun): Timer | undefined {
  const resting = Object.entries(data.healed).filter(([slot]) => data.members[Number(slot)]?.replaceable);
  const timers = [
    { untilMs: state.backoff?.untilMs, summary: `Back off after ${state.problem?.reason}` },
    { untilMs: obstacle?.untilMs, summary: `Call again after ${obstacle?.problem.reason}` },
    ...resting.map(([, { restUntilMs }]) => ({ untilMs: restUntilMs, summary: 'Back off before another replacement' })),
  ].filter((timer): timer is Timer => (timer.untilMs ?? 0) > Date.now());
  if (data.censusAtMs !== undefined) timers.push({ untilMs: data.censusAtMs, summary: 'Count the members again' });
  return timers.toSorted((a, b) => a.untilMs - b.untilMs)[0];
}
