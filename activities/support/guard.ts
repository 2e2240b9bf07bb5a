// What every activity gets: heartbeats, failures as reasons with jittered retries, and no secrets on the way out.
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { describeCause, endsAttempt, needsPerson, type Cause } from '../../model/reasons.js';
import { classify } from './failures.js';

const HEARTBEAT_EVERY_MS = 2000;
const FIRST_RETRY_MS = 500;
/** With a request's 30 s timeout, this hands a failure to the workflow within a minute. */
const RETRY_WINDOW_MS = 30_000;
/** An activity that waits returns after this long, and is called again. */
const LONGEST_WAIT_MS = 10 * 60_000;

type Activity = (...args: never[]) => Promise<unknown>;
/** Blanks the secrets in the texts of a cause or a result. */
export type Scrub = <T>(value: T) => T;

export function guardAll<All extends Record<string, Activity>>(activities: All, scrub: Scrub): All {
  const guarded = Object.entries(activities).map(([name, activity]) => [name, guard(activity, scrub)]);
  return Object.fromEntries(guarded) as All;
}

function guard(activity: Activity, scrub: Scrub): Activity {
  return async (...args) => {
    const context = Context.current();
    const beat = context.info.heartbeatTimeoutMs
      ? setInterval(() => context.heartbeat(), HEARTBEAT_EVERY_MS)
      : undefined;
    try {
      return scrub(await activity(...args));
    } catch (error) {
      if (error instanceof CancelledFailure) throw error;
      const cause = scrub(classify(error));
      if (cause.reason === 'InternalError') {
        context.log.error(
          'An activity met a bug',
          scrub({ message: error instanceof Error ? error.stack : cause.message }),
        );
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
  const slow = Date.now() + retryAfterMs - info.scheduledTimestampMs > RETRY_WINDOW_MS;
  const failure = ApplicationFailure.create({
    type: cause.reason,
    message: describeCause(cause),
    details: [cause],
    nonRetryable: slow || endsAttempt(cause) || needsPerson(cause) || cause.reason === 'DeleteStuck',
    nextRetryDelay,
  });
  // The trace would show only this function.
  failure.stack = '';
  return failure;
}

/** Looks until there is an answer, the time has come, or the activity is cancelled. It looks at least once. */
export async function lookUntil<T>(
  untilMs: number,
  look: () => Promise<T | undefined>,
  pauseMs = 0,
): Promise<T | undefined> {
  const context = Context.current();
  const endMs = Math.min(untilMs, Date.now() + LONGEST_WAIT_MS);
  for (;;) {
    const answer = await look();
    if (answer !== undefined || Date.now() >= endMs) return answer;
    await context.sleep(Math.max(1, Math.min(pauseMs, endMs - Date.now())));
  }
}
