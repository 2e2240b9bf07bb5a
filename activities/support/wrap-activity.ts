// What every activity gets: heartbeats, a fair share of worker slots, failures as reasons, and secrets blanked out.
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { ApplicationFailureCategory } from '@temporalio/common';
import {
  describeCause,
  endsAttempt,
  failureTypeOf,
  needsPerson,
  type Cause,
  type Reason,
} from '../../model/reasons.js';
import { activityNow, startActivityClock } from './clock.js';
import { classify, NoNews } from './failures.js';
import { outgoing } from './outgoing.js';
import type { Secrets } from './secrets.js';
import type { WorkerSlotShares } from './worker-slot-shares.js';

const HEARTBEAT_EVERY_MS = 2000;
const FIRST_RETRY_MS = 500;
const MOST_TRIES = 4;
/** With a request's 30 s timeout, this hands a failure to the workflow within a minute. */
const RETRY_WINDOW_MS = 30_000;
/** These failures follow a wait already, and a quick retry would only keep the workflow from showing them. */
const SHOWN_AT_ONCE: readonly Reason[] = ['DeleteStuck', 'WaitingForTurn', 'VisibilityUnavailable'];

type Activity = (...args: unknown[]) => Promise<unknown>;

export function wrapActivity(activity: Activity, secrets: Secrets, shares: WorkerSlotShares): Activity {
  return async (...args) => {
    const context = Context.current();
    startActivityClock();
    const heartbeat = context.info.heartbeatTimeoutMs
      ? setInterval(() => context.heartbeat(), HEARTBEAT_EVERY_MS)
      : undefined;
    try {
      return await outgoing(await shares.run(args[0], () => activity(...args)), secrets);
    } catch (error) {
      if (error instanceof CancelledFailure) throw error;
      if (error instanceof NoNews) throw toRetry(error);
      const cause = await outgoing(classify(error), secrets);
      if (cause.reason === 'InternalError') {
        const message = secrets.blank((error instanceof Error && error.stack) || cause.message, false);
        context.log.error('An activity met a bug', { message });
      }
      throw toFailure(cause, context);
    } finally {
      clearInterval(heartbeat);
    }
  };
}

function toRetry({ message, pauseMs }: NoNews): ApplicationFailure {
  // Temporal neither logs nor counts a benign failure.
  const category = ApplicationFailureCategory.BENIGN;
  const failure = ApplicationFailure.create({
    type: 'NoNews',
    message,
    category,
    nextRetryDelay: Math.max(1, pauseMs),
  });
  failure.stack = '';
  return failure;
}

function toFailure(cause: Cause, { info }: Context): ApplicationFailure {
  const { retryAfterMs = 0 } = cause;
  // Temporal's own retry policy has no jitter.
  const jitteredMs = FIRST_RETRY_MS * 2 ** (info.attempt - 1) * (0.5 + Math.random());
  const nextRetryDelay = Math.round(Math.max(jitteredMs, retryAfterMs));
  // A polling activity has no limit on its tries, and must hand a failure over like any other.
  const slow = info.attempt >= MOST_TRIES || activityNow() + retryAfterMs - info.scheduledTimestampMs > RETRY_WINDOW_MS;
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
