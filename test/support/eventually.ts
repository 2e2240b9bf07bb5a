import { setTimeout as sleep } from 'node:timers/promises';
import { onLab } from './on-lab.js';

/**
 * Long, because it only delays a test that fails anyway, and a starved machine must not fail one that would pass.
 * A busy lab takes up to 17 s for one call to Neutron, and over 90 s to replace a server that has a volume and an address.
 */
const DEFAULT_TIMEOUT_MS = onLab ? 300_000 : 90_000;
const LONGEST_PAUSE_MS = 500;

/** Calls `check` until it neither throws nor gives `false` or `undefined`. On timeout, throws what it last threw. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = DEFAULT_TIMEOUT_MS }: { timeoutMs?: number } = {},
): Promise<Exclude<T, false | undefined>> {
  const deadline = Date.now() + timeoutMs;
  // Made here so that its stack names the caller.
  const neverTrue = new Error(
    `Still false or undefined after ${timeoutMs} ms (return true if it only asserts): ${check}`,
  );
  for (let pauseMs = 40; ; pauseMs = Math.min(pauseMs * 1.6, LONGEST_PAUSE_MS)) {
    let failure: unknown = neverTrue;
    try {
      const value = await check();
      if (value !== false && value !== undefined) return value as Exclude<T, false | undefined>;
    } catch (error) {
      failure = error;
    }
    if (Date.now() >= deadline) throw failure;
    await sleep(pauseMs);
  }
}
