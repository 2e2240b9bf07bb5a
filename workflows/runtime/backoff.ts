import type { Backoff } from '../../model/policy.js';
import { needsPerson, type Cause } from '../../model/reasons.js';

/** Takes up to a quarter off, so that delays still grow and the cap is never passed. */
const JITTER = 0.25;

/** The wait after the `count`th failure. `random` is in [0, 1). */
export function backoffDelayMs({ initialMs, maxMs }: Backoff, count: number, random: number): number {
  const fullMs = Math.min(maxMs, initialMs * 2 ** Math.min(count - 1, 50));
  return Math.max(1, Math.round(fullMs * (1 - JITTER * random)));
}

/** Calling again costs one request, where an attempt costs a build, so a call is retried sooner than the policy says. */
export function callBackoff(policy: Backoff, cause: Cause): Backoff {
  const [initialMs, maxMs] = needsPerson(cause) ? [5000, 120_000] : [2000, 30_000];
  return { initialMs: Math.min(initialMs, policy.initialMs), maxMs: Math.min(maxMs, policy.maxMs) };
}
