// A worker's wall clock can jump, so no deadline of a workflow's is judged by it. Pauses go by `performance.now()`.
import { Context } from '@temporalio/activity';
import { memoize } from './memoize.js';

const offsetOf = memoize(({ info }: Context) => info.currentAttemptScheduledTimestampMs - performance.now());

/** Call it as the activity begins. */
export function startActivityClock(): void {
  offsetOf(Context.current());
}

/** Temporal's time, less what this activity waited in its queue. It is never ahead, and never jumps. */
export function activityNow(): number {
  return Math.floor(offsetOf(Context.current()) + performance.now());
}
