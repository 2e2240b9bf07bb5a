// What every activity gets: heartbeats, a fair share of the slots, failures as reasons, and no secrets on the way out.
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import {
  describeCause,
  endsAttempt,
  failureTypeOf,
  needsPerson,
  type Cause,
  type Reason,
} from '../../model/reasons.js';
import { ACTIVITY_NAMES, type ActivityName } from '../../protocol/activities.js';
import { activityNow, startActivityClock } from './clock.js';
import { classify } from './failures.js';
import { outgoing } from './outgoing.js';
import type { Secrets } from './secrets.js';
import type { WorkerSlotShares } from './worker-slot-shares.js';

const HEARTBEAT_EVERY_MS = 2000;
const FIRST_RETRY_MS = 500;
/** With a request's 30 s timeout, this hands a failure to the workflow within a minute. */
const RETRY_WINDOW_MS = 30_000;
/** An activity that waits returns after this long, and is called again. */
const LONGEST_WAIT_MS = 10 * 60_000;
/** These have been waited on already, and a quick retry would only keep them from being shown. */
const SHOWN_AT_ONCE: readonly Reason[] = ['DeleteStuck', 'WaitingForTurn', 'VisibilityUnavailable'];

type Activity = (...args: never[]) => Promise<unknown>;

/** Gives the activities under the names that histories record, ready for a worker. */
export function wrapActivities<All extends Record<keyof All, Activity>>(
  activities: All & Record<Exclude<keyof All, ActivityName>, never>,
  secrets: Secrets,
  shares: WorkerSlotShares,
): Record<string, Activity> {
  const named = Object.entries(activities) as [ActivityName, Activity][];
  return Object.fromEntries(named.map(([name, activity]) => [ACTIVITY_NAMES[name], guard(activity, secrets, shares)]));
}

function guard(activity: Activity, secrets: Secrets, shares: WorkerSlotShares): Activity {
  return async (...args) => {
    const context = Context.current();
    startActivityClock();
    const beat = context.info.heartbeatTimeoutMs
      ? setInterval(() => context.heartbeat(), HEARTBEAT_EVERY_MS)
      : undefined;
    try {
      return await outgoing(await shares.run(args[0], () => activity(...args)), secrets);
    } catch (error) {
      if (error instanceof CancelledFailure) throw error;
      const cause = await outgoing(classify(error), secrets);
      if (cause.reason === 'InternalError') {
        const message = secrets.blank((error instanceof Error && error.stack) || cause.message, false);
        context.log.error('An activity met a bug', { message });
      }
      throw toFailure(cause, context);
    } finally {
      clearInterval(beat);
    }
  };
}

function toFailure(cause: Cause, { info }: Context): ApplicationFailure {
  const { retryAfterMs = 0 } = cause;
  // Temporal's own retry policy has no jitter.
  const jitteredMs = FIRST_RETRY_MS * 2 ** (info.attempt - 1) * (0.5 + Math.random());
  const nextRetryDelay = Math.round(Math.max(jitteredMs, retryAfterMs));
  const slow = activityNow() + retryAfterMs - info.scheduledTimestampMs > RETRY_WINDOW_MS;
  const failure = ApplicationFailure.create({
    type: failureTypeOf(cause),
    message: describeCause(cause),
    details: [cause],
    nonRetryable: slow || endsAttempt(cause) || needsPerson(cause) || SHOWN_AT_ONCE.includes(cause.reason),
    nextRetryDelay,
  });
  // The trace would show only this function.
  failure.stack = '';
  return failure;
}

/** Looks until there is an answer, the time has come by `activityNow`, or the activity is cancelled. It looks at least once. */
export async function pollUntil<T>(
  untilMs: number,
  look: () => Promise<T | undefined>,
  pauseMs = 0,
): Promise<T | undefined> {
  const context = Context.current();
  const endMs = Math.min(untilMs, activityNow() + LONGEST_WAIT_MS);
  for (;;) {
    const answer = await look();
    if (answer !== undefined || activityNow() >= endMs) return answer;
    await context.sleep(Math.max(1, Math.min(pauseMs, endMs - activityNow())));
  }
}
