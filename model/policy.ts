import { parseDuration } from './duration.js';
import type { Spec } from './spec.js';

export interface Backoff {
  initialMs: number;
  maxMs: number;
}

/** A spec's `policy`, with defaults filled in and durations in milliseconds. */
export interface Policy {
  backoff: Backoff;
  maxAttempts: number;
  buildTimeoutMs: number;
  deleteTimeoutMs: number;
  drainTimeoutMs: number;
  registerTimeoutMs: number;
  settleMs: number;
  stepTimeoutMs: number;
  unhealthyAfterMs: number;
  maxInFlight: number;
  maxSurge: number;
  maxUnavailable: number;
  reuse: boolean;
  maxAgeMs?: number;
  keepFailedMs: number;
}

type AllKeysOf<Union> = (Union extends unknown ? (all: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export function resolvePolicy(written: Spec['policy']): Policy {
  const policy = (written ?? {}) as AllKeysOf<NonNullable<Spec['policy']>>;
  const { initial, max } = policy.backoff ?? {};
  // Whichever bound is left out gives way to the one that is written.
  const maxMs = max ? parseDuration(max) : Math.max(parseDuration('1h'), parseDuration(initial ?? '1m'));
  return {
    backoff: { initialMs: Math.min(parseDuration(initial ?? '1m'), maxMs), maxMs },
    maxAttempts: policy.maxAttempts ?? 0,
    buildTimeoutMs: parseDuration(policy.buildTimeout ?? '20m'),
    deleteTimeoutMs: parseDuration(policy.deleteTimeout ?? '5m'),
    drainTimeoutMs: parseDuration(policy.drainTimeout ?? '10m'),
    registerTimeoutMs: parseDuration(policy.registerTimeout ?? '15m'),
    settleMs: parseDuration(policy.settle ?? '2m'),
    stepTimeoutMs: parseDuration(policy.stepTimeout ?? '1h'),
    unhealthyAfterMs: parseDuration(policy.unhealthyAfter ?? '5m'),
    maxInFlight: policy.maxInFlight ?? 100,
    maxSurge: policy.maxSurge ?? 1,
    maxUnavailable: policy.maxUnavailable ?? 0,
    reuse: policy.reuse ?? false,
    keepFailedMs: parseDuration(policy.keepFailed ?? '0s'),
    maxAgeMs: policy.maxAge === undefined ? undefined : parseDuration(policy.maxAge),
  };
}
