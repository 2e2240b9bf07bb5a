// A worker that was frozen wakes with activities that Temporal has given to others, or whose undo has already run.
import { Context } from '@temporalio/activity';
import type { Cloud } from '../../openstack/index.js';
import { activityNow } from './clock.js';

const TICK_MS = 1000;
/** Under the 10 s heartbeat timeout, less the time by which heartbeats are held back. */
const FROZEN_AFTER_MS = 6000;

let lastTick = { wallMs: Date.now(), steadyMs: performance.now() };
/** On the steady clock, so that a wall clock that was ahead leaves no thaw in the future. */
let thawedAtMs = -Infinity;

function tick(): void {
  const now = { wallMs: Date.now(), steadyMs: performance.now() };
  // The steady clock stands still while a machine is suspended, and only the wall clock shows that gap.
  const gapMs = Math.max(now.wallMs - lastTick.wallMs, now.steadyMs - lastTick.steadyMs);
  if (gapMs > FROZEN_AFTER_MS) thawedAtMs = now.steadyMs;
  lastTick = now;
}
setInterval(tick, TICK_MS).unref();

/**
 * The cloud, for the write that comes next. It sends nothing if the process has stood still since this activity was
 * scheduled, or stands still between now and the write. Call it anew for each write.
 */
export function cloudForWrite(cloud: Cloud, sendByMs = Infinity): Cloud {
  tick();
  const nowMs = Math.max(Date.now(), activityNow());
  const ageMs = nowMs - Context.current().info.currentAttemptScheduledTimestampMs;
  const stale = ageMs > performance.now() - thawedAtMs + TICK_MS;
  return cloud.until(stale ? 0 : Date.now() + Math.min(sendByMs - nowMs, FROZEN_AFTER_MS));
}
