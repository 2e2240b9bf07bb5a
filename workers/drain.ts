import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from '@temporalio/worker';
import type { Logger } from 'pino';

/** A worker cannot shut down cleanly while Temporal is down, and a stop must still end. */
const GIVE_UP_MS = 15_000;
const POLL_MS = 500;

/** Runs a worker until `stopping` aborts, then drains it. A failure aborts `stopping`, so all workers stop. */
export async function runUntilDrained(worker: Worker, stopping: AbortController, log: Logger): Promise<void> {
  const running = worker.run();
  running.catch(() => stopping.abort());
  if (!stopping.signal.aborted) await once(stopping.signal, 'abort');
  if (worker.getState() === 'RUNNING') worker.shutdown();

  const ended = running.then(() => true);
  const graceEndsAt = performance.now() + worker.options.shutdownGraceTimeMs;
  let busyAt = performance.now();
  while (!(await Promise.race([ended, sleep(POLL_MS)]))) {
    if (worker.getStatus().numInFlightActivities > 0) busyAt = Math.min(performance.now(), graceEndsAt);
    if (performance.now() - busyAt > GIVE_UP_MS) {
      return log.warn({ taskQueue: worker.options.taskQueue }, 'Gave up on a clean stop; other workers will take over');
    }
  }
}
