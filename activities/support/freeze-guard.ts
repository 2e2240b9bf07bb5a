// A worker that was frozen wakes up with activities that Temporal has given to other workers, or that have been undone.
import { Context } from '@temporalio/activity';
import type { Cloud } from '../../openstack/index.js';
import { activityNow } from './clock.js';

const TICK_MS = 1000;
/** Less than the 10 s heartbeat timeout, minus the time for which the SDK holds heartbeats back. */
const FROZEN_AFTER_MS = 6000;

let lastTick = { wallMs: Date.now(), steadyMs: performance.now() };
/** On the monotonic clock, so that a wall clock that was ahead cannot put the thaw in the future. */
let thawedAtMs = -Infinity;

function tick(): void {
  const now = { wallMs: Date.now(), steadyMs: performance.now() };
  // The monotonic clock stands still while a machine is suspended, and only the wall clock shows that gap.
  const gapMs = Math.max(now.wallMs - lastTick.wallMs, now.steadyMs - lastTick.steadyMs);
  if (gapMs > FROZEN_AFTER_MS) thawedAtMs = now.steadyMs;
  lastTick = now;
}
setInterval(tick, TICK_MS).unref();

/**
 * The cloud to send the next write through. Nothing is sent if the process has been frozen since this activity was
 * scheduled, or freezes between now and the write. Call this again for each write.
 */
export function cloudForWrite(cloud: Cloud, sendByMs = Infinity): Cloud {
  tick();
  const nowMs = Math.max(Date.now(), activityNow());
  const ageMs = nowMs - Context.current().info.currentAttemptScheduledTimestampMs;
  const stale = ageMs > performance.now() - thawedAtMs + TICK_MS;
  return cloud.until(stale ? 0 : Date.now() + Math.min(sendByMs - nowMs, FROZEN_AFTER_MS));
}
