import { Context } from '@temporalio/activity';
import { activityNow } from './clock.js';

/** An activity that waits returns after this long at most, and the workflow calls the activity again. */
const LONGEST_WAIT_MS = 10 * 60_000;

/**
 * Calls `poll` at least once, and then until it returns a value or the activity is cancelled.
 * Returns undefined once `activityNow` reaches `untilMs`.
 */
export async function pollUntil<T>(
  untilMs: number,
  poll: () => Promise<T | undefined>,
  pauseMs = 0,
): Promise<T | undefined> {
  const context = Context.current();
  const endMs = Math.min(untilMs, activityNow() + LONGEST_WAIT_MS);
  for (;;) {
    const answer = await poll();
    if (answer !== undefined || activityNow() >= endMs) return answer;
    await context.sleep(Math.max(1, Math.min(pauseMs, endMs - activityNow())));
  }
}
