// The cloud has no idempotency key, so a create is the one call that is never simply sent again.
import { ActivityFailure, isCancellation, TimeoutFailure } from '@temporalio/workflow';
import type { CreateActivities, CreateOutcome } from '../../activities/index.js';
import type { ResourceKind } from '../../model/ownership.js';
import type { Policy } from '../../model/policy.js';
import { causeOf, isoTime } from '../lifecycle/failures.js';
import { cancelWhen, createSteps } from '../steps.js';
import { ownerOf, type Attempt, type Made, type ServerRun } from './state.js';

type Send = (steps: CreateActivities, sendByMs: number) => Promise<CreateOutcome>;

const MIN_WATCH_MS = 10 * 60_000;
const SETTLES_TO_WATCH = 30;

/** How long a create may wait to be sent. A longer window means fewer turns in the queue, but a longer doubt. */
function sendWindowMs({ settleMs }: Policy): number {
  return Math.min(30_000, Math.max(4000, settleMs / 2));
}

/** The longest that a create can be in doubt. */
export function doubtLastsMs(policy: Policy): number {
  return sendWindowMs(policy) + policy.settleMs;
}

export async function createOnce(
  run: ServerRun,
  attempt: Attempt,
  kind: ResourceKind,
  send: Send,
): Promise<Made & { id: string; createdAtMs: number }> {
  const made = (attempt.made[kind] ??= {});
  for (;;) {
    await resolveDoubt(run, attempt, kind);
    if (made.id) return { ...made, id: made.id, createdAtMs: (made.createdAtMs ??= Date.now()) };

    const result = await sendOnce(run, kind, send);
    if (result?.outcome === 'refused') await run.overcome(result.cause);
    else if (result) run.obstacle = undefined;

    if (result?.outcome === 'accepted') {
      Object.assign(made, { id: result.id, cloudTimeMs: result.cloudTimeMs });
      run.note(`Created ${kind} ${result.id}.`);
    } else if (result?.outcome === 'unknown') {
      made.doubtUntilMs = result.sentByMs + run.policy.settleMs;
      const remedy = `Nothing to do: it is looked for until ${isoTime(made.doubtUntilMs)}, and only then sent again.`;
      const message = `It is not known whether the ${kind} was created. ${result.cause.message}`;
      run.doubt({ ...result.cause, message, remedy }, made.doubtUntilMs);
    }
  }
}

/** Undefined if it never left the queue. */
async function sendOnce(run: ServerRun, kind: ResourceKind, send: Send): Promise<CreateOutcome | undefined> {
  const summary = `Create the ${kind}`;
  await run.checkpoint(summary);
  const windowMs = sendWindowMs(run.policy);
  const sendByMs = Date.now() + windowMs;
  try {
    return await cancelWhen(
      () => run.interrupted || run.state.paused,
      () => send(createSteps(summary, windowMs * 0.75), sendByMs),
    );
  } catch (error) {
    const timeout = error instanceof ActivityFailure && error.cause instanceof TimeoutFailure ? error.cause : undefined;
    if (isCancellation(error) || timeout?.timeoutType === 'SCHEDULE_TO_START') return undefined;
    return { outcome: 'unknown', cause: causeOf(error), sentByMs: sendByMs };
  }
}

/** Returns when a create whose answer was lost has either shown up, or had `settle` to do so. */
export async function resolveDoubt(run: ServerRun, attempt: Attempt, kind: ResourceKind): Promise<void> {
  const made = attempt.made[kind];
  for (let looks = 1; made?.doubtUntilMs !== undefined; looks++) {
    const begunAtMs = Date.now();
    const all = await run.call(`Look for the ${kind}`, (steps) => steps.findOwned(run.pin, [kind], ownerOf(run)));
    const found = all.find(({ stamp }) => stamp.attempt === attempt.id);
    if (!found && begunAtMs < made.doubtUntilMs) {
      const untilMs = Math.min(made.doubtUntilMs, Date.now() + Math.min(looks, 10) * 1000);
      await run.wait(() => false, { untilMs, summary: `Give the lost create time to show` });
      continue;
    }
    if (!found) await watchForLateArrival(run, attempt, kind);
    Object.assign(made, { id: found?.id, doubtUntilMs: undefined, lost: made.lost || !found });
    run.note(found ? `Found ${kind} ${found.id}.` : `No ${kind} showed up; audit watches for a late one.`);
    // Found or sent again, the lost answer is no longer the problem. One that keeps coming is shown each time.
    run.withdraw('CloudUnavailable');
    run.withdraw('WorkerLost');
  }
}

function watchForLateArrival(run: ServerRun, attempt: Attempt, kind: ResourceKind): Promise<void> {
  const watchUntilMs = Date.now() + Math.max(MIN_WATCH_MS, SETTLES_TO_WATCH * run.policy.settleMs);
  const late = { pin: run.pin, kind, attempt: attempt.id, watchUntilMs };
  return run.callLocally('Ask audit to watch for it', (steps) => steps.watchForLateArrival(late));
}
