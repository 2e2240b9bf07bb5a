// A worker that was frozen wakes with activities that Temporal has given to others, or whose undo has already run.
import { Context } from '@temporalio/activity';
import type { Cloud } from '../../openstack/index.js';

const TICK_MS = 1000;
/** Under the 10 s heartbeat timeout, less the time by which heartbeats are held back. */
const FROZEN_AFTER_MS = 6000;

let lastTickMs = Date.now();
let thawedAtMs = 0;

function tick(): void {
  if (Date.now() - lastTickMs > FROZEN_AFTER_MS) thawedAtMs = Date.now();
  lastTickMs = Date.now();
}
setInterval(tick, TICK_MS).unref();

/**
 * The cloud, for the write that comes next. It sends nothing if the process has stood still since this activity was
 * scheduled, or stands still between now and the write. Call it anew for each write.
 */
export function writable(cloud: Cloud, sendByMs = Infinity): Cloud {
  tick();
  const stale = Context.current().info.currentAttemptScheduledTimestampMs < thawedAtMs - TICK_MS;
  return cloud.until(stale ? 0 : Math.min(sendByMs, Date.now() + FROZEN_AFTER_MS));
}
