import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';

/** A stop waits for the task in flight, so the task's calls must end even while Temporal is down. */
const TIMEOUT_MS = 15_000;

export interface Schedule {
  client: Client;
  intervalMs: number;
  log: Logger;
  signal: AbortSignal;
}

/** Runs a task now and at each interval, whatever it throws, until the signal aborts. */
export async function runPeriodically(what: string, task: () => Promise<void>, schedule: Schedule): Promise<void> {
  const { client, intervalMs, log, signal } = schedule;
  while (!signal.aborted) {
    try {
      await client.withDeadline(Date.now() + TIMEOUT_MS, task);
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, `Could not ${what}; will try again`);
    }
    await sleep(intervalMs, undefined, { signal }).catch(() => undefined);
  }
}
