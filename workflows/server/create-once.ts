// The cloud has no idempotency key, so a create is the one call that is never simply sent again.
import { ActivityFailure, isCancellation, TimeoutFailure } from '@temporalio/workflow';
import type { CreateActivities, CreateOutcome } from '../../activities/index.js';
import type { Policy } from '../../model/policy.js';
import type { ResourceKind } from '../../model/template.js';
import type { StampedResource } from '../../protocol/stamp.js';
import { causeOf, Interrupted, isoTime } from '../lifecycle/failures.js';
import { patchedInFormat2 } from '../patches.js';
import { cancelWhen, createSteps } from '../steps.js';
import { cloudOutranksHistory, startOver } from './newer-server.js';
import { ownerOf, type Attempt, type Made, type ServerRun } from './state.js';

type Send = (steps: CreateActivities, sendByMs: number) => Promise<CreateOutcome>;

const MIN_WATCH_MS = 10 * 60_000;
const SETTLES_TO_WATCH = 30;
/** A shorter wait in the creates' queue is ordinary, and is not shown. */
const LONG_QUEUE_WAIT_MS = 15_000;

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
  let queuedSinceMs: number | undefined;
  for (;;) {
    await resolveDoubt(run, attempt, kind);
    if (made.id) return { ...made, id: made.id, createdAtMs: (made.createdAtMs ??= Date.now()) };

    const result = await sendOnce(run, kind, send);
    if (result.outcome === 'queued') {
      showLongWait(run, (queuedSinceMs ??= result.sinceMs));
      continue;
    }
    queuedSinceMs = undefined;
    run.withdraw('WaitingForTurn');
    if (result.outcome === 'withdrawn') continue;
    if (result.outcome !== 'refused') run.obstacle = undefined;
    else if (result.existing && cloudOutranksHistory()) await takeExisting(run, attempt, result.existing);
    else await run.overcome(result.cause);

    if (result.outcome === 'accepted') {
      Object.assign(made, { id: result.id, cloudTimeMs: result.cloudTimeMs });
      run.note(`Created ${kind} ${result.id}.`);
    } else if (result.outcome === 'unknown') {
      made.doubtUntilMs = result.sentByMs + run.policy.settleMs;
      const remedy = `Nothing to do: it is looked for until ${isoTime(made.doubtUntilMs)}, and only then sent again.`;
      const message = `It is not known whether the ${kind} was created. ${result.cause.message}`;
      run.doubt({ ...result.cause, message, remedy }, made.doubtUntilMs);
    }
  }
}

function showLongWait(run: ServerRun, sinceMs: number): void {
  // The last attempt's problem says more, and stays in view.
  if (run.state.problem || Date.now() - sinceMs < LONG_QUEUE_WAIT_MS || !patchedInFormat2('show-queue-wait')) return;
  const message = "Waiting for a turn behind other creates, as every worker's --max-creates are in use.";
  run.show('Provisioning', { reason: 'WaitingForTurn', message });
}

/** A create of its own that was given up for lost has arrived after all. Any other server is newer than the history. */
async function takeExisting(run: ServerRun, attempt: Attempt, existing: StampedResource): Promise<void> {
  const { server } = attempt.made;
  run.obstacle = undefined;
  if (server?.lost && existing.stamp.attempt === attempt.id) {
    server.id = existing.id;
    return run.note(`Found server ${existing.id}.`);
  }
  await startOver(run, existing);
  throw new Interrupted();
}

/** It never left the queue: its turn did not come in time, or it was no longer wanted. */
type Unsent = { outcome: 'queued'; sinceMs: number } | { outcome: 'withdrawn' };

async function sendOnce(run: ServerRun, kind: ResourceKind, send: Send): Promise<CreateOutcome | Unsent> {
  const summary = `Create the ${kind}`;
  await run.checkpoint(summary);
  const windowMs = sendWindowMs(run.policy);
  const sendByMs = Date.now() + windowMs;
  try {
    return await cancelWhen(
      () => run.interrupted || run.state.paused,
      () => send(createSteps(summary, windowMs * 0.75, run.pin.cloud), sendByMs),
    );
  } catch (error) {
    const timeout = error instanceof ActivityFailure && error.cause instanceof TimeoutFailure ? error.cause : undefined;
    if (isCancellation(error)) return { outcome: 'withdrawn' };
    if (timeout?.timeoutType === 'SCHEDULE_TO_START') return { outcome: 'queued', sinceMs: sendByMs - windowMs };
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
  return run.callLocally('Ask audit to watch for it', (steps) => steps.watchLostCreate(late));
}
