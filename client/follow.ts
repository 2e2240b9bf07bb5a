import { setTimeout as sleep } from 'node:timers/promises';
import { canonicalJson } from '../protocol/fingerprint.js';
import { hasCode, type MusterError } from './errors.js';
import type { Temporal } from './temporal.js';

export interface FollowOptions {
  /** Stops the wait or watch. The work itself goes on. */
  signal?: AbortSignal;
  /** Called when Temporal or the worker stops answering. Polling goes on for a while before it fails. */
  onOutage?: (error: MusterError) => void;
}

/** Covers a restart of half a minute, and the reconnecting after it. */
const OUTAGE_PATIENCE_MS = 35_000;
const POLL_MS = { first: 250, longest: 2000, perFollower: 20 };

/** Returns when there may be a change. It gives false if it cannot tell, and the usual interval is then waited. */
export type Wake = (signal?: AbortSignal) => Promise<boolean>;

/** Yields what `read` gives, at first and whenever it changes. Ends when the signal aborts. */
export async function* pollForChanges<T>(
  temporal: Temporal,
  read: () => Promise<T>,
  { signal, onOutage, wake }: FollowOptions & { wake?: Wake },
  minIntervalMs = POLL_MS.first,
): AsyncGenerator<T, void> {
  const startedAtMs = Date.now();
  let aliveAtMs = temporal.answeredAtMs;
  let outageSinceMs: number | undefined;
  let last: string | undefined;
  temporal.followers++;
  try {
    while (!signal?.aborted) {
      const askedAtMs = Date.now();
      try {
        const value = await unlessAborted(read(), signal);
        if (value === ABORTED) return;
        [aliveAtMs, outageSinceMs] = [Date.now(), undefined];
        const seen = canonicalJson(value);
        if (seen !== last) yield value;
        last = seen;
      } catch (error) {
        if (!hasCode(error, 'NoWorker', 'TemporalUnavailable')) throw error;
        if (error.code === 'TemporalUnavailable') aliveAtMs ??= temporal.reachedAtMs;
        if (aliveAtMs === undefined) throw error;
        if (outageSinceMs === undefined) onOutage?.(error);
        // Forgotten, so that the first answer after the outage is reported.
        [outageSinceMs, last] = [outageSinceMs ?? askedAtMs, undefined];
        if (Date.now() - outageSinceMs > OUTAGE_PATIENCE_MS) throw error;
      }
      if (outageSinceMs === undefined && wake && (await wake(signal))) continue;
      // The delay that polling adds stays under a hundredth of the time spent.
      const byAge = Math.min((Date.now() - startedAtMs) / 100, POLL_MS.longest);
      const intervalMs = Math.max(minIntervalMs, byAge, temporal.followers * POLL_MS.perFollower);
      await sleep(intervalMs, undefined, { signal }).catch(() => undefined);
    }
  } finally {
    temporal.followers--;
  }
}

const ABORTED = Symbol('aborted');

function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T | typeof ABORTED> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => resolve(ABORTED);
    signal?.addEventListener('abort', onAbort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', onAbort));
  });
}
