// A worker's wall clock can jump, so it never judges a workflow's deadline. Pauses go by `performance.now()`.
import { Context } from '@temporalio/activity';
import { memoize } from './memoize.js';

const offsetOf = memoize(({ info }: Context) => info.currentAttemptScheduledTimestampMs - performance.now());

/** Must be called as the activity begins. */
export function startActivityClock(): void {
  offsetOf(Context.current());
}

/** Temporal's time, less the time that this activity waited in its queue. Never ahead of Temporal, and never jumps. */
export function activityNow(): number {
  return Math.floor(offsetOf(Context.current()) + performance.now());
}
