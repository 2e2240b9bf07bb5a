// A holder's side of a lease: waiting for it, keeping it alive, and noticing when it is lost.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { termsOf, type LeaseRequest } from '../../model/lease.js';
import { leaseRef } from '../../model/ref.js';
import type { AnyStatus, LeaseStatus } from '../../model/status.js';
import { hasCode, leaseEndedError } from '../errors.js';
import type { FollowOptions } from '../follow.js';
import { targetOf, type Target } from '../refs.js';
import type { RunInfo } from '../status.js';
import type { Temporal } from '../temporal.js';
import { waitFor, watchStatus } from '../wait.js';
import { openLease, releaseLease, renewLease, reviveIfTerminated, succeededError } from './requests.js';

export interface LeaseOptions extends LeaseRequest, FollowOptions {
  /** How long to wait for the machines. No limit by default. */
  timeoutMs?: number;
  /** Returns once a pool has queued the lease. Renewing it is then up to you. */
  detach?: boolean;
  /** Gets the first status, and each later status that differs from the one before. */
  onProgress?: (lease: LeaseStatus) => void;
}

export interface WithLeaseOptions extends Omit<LeaseOptions, 'detach'> {
  /** A new name by default. */
  name?: string;
  /** Deletes the machines at the end even if the pool has `policy.reuse`. */
  discard?: boolean;
}

/** `signal` aborts if the lease is lost. The body must then stop using the machines. */
export type LeaseBody<T> = (lease: LeaseStatus, signal: AbortSignal) => Promise<T> | T;

const RELEASE_PATIENCE_MS = 30_000;
const PAUSE_MS = { shortest: 100, afterFailure: 1000, longest: 86_400_000 };

export async function acquireLease(temporal: Temporal, name: string, options: LeaseOptions): Promise<LeaseStatus> {
  const holder = await Holder.open(temporal, name, options);
  try {
    return await holder.untilGranted();
  } finally {
    holder.stop();
  }
}

export async function withLease<T>(temporal: Temporal, options: WithLeaseOptions, body: LeaseBody<T>): Promise<T> {
  const holder = await Holder.open(temporal, options.name ?? `job-${randomUUID().slice(-12)}`, options);
  try {
    const lease = await holder.untilGranted();
    const lost = holder.watchForLoss();
    const signal = AbortSignal.any([lost, ...(options.signal ? [options.signal] : [])]);
    try {
      return await body(lease, signal);
    } finally {
      // Whatever the body came to, it may not have had its machines to the end.
      lost.throwIfAborted();
    }
  } finally {
    await holder.release(options.discard);
  }
}

/** Renews a lease from when it is opened until `stop`. */
class Holder {
  readonly #stopped = new AbortController();
  readonly #lost = new AbortController();
  #lease?: LeaseStatus;
  #renewalTimer?: NodeJS.Timeout;
  #expiryTimer?: NodeJS.Timeout;
  #isWatching = false;

  private constructor(
    private readonly temporal: Temporal,
    private readonly target: Target,
    private readonly opened: { runId: string; uid?: string },
    private readonly options: LeaseOptions,
  ) {}

  static async open(temporal: Temporal, name: string, options: LeaseOptions): Promise<Holder> {
    const opened = await openLease(temporal, termsOf(name, options));
    return new Holder(temporal, targetOf(leaseRef(name)), opened, options);
  }

  async untilGranted(): Promise<LeaseStatus> {
    const { signal, timeoutMs, onOutage, detach } = this.options;
    const status = await waitFor(this.temporal, this.target, {
      signal,
      timeoutMs,
      onOutage,
      runId: this.opened.runId,
      revive: this.#revive,
      onProgress: (seen) => this.#see(seen),
      isEnough: (seen) => seen.phase === 'Degraded' || (detach === true && (seen as LeaseStatus).queued === true),
    });
    return status as LeaseStatus;
  }

  /** Gives a signal that aborts when the lease ends, or when its expiry passes with no word of a renewal. */
  watchForLoss(): AbortSignal {
    this.#isWatching = true;
    this.#armExpiry();
    void this.#watch();
    return this.#lost.signal;
  }

  stop(): void {
    this.#stopped.abort();
    clearTimeout(this.#renewalTimer);
    clearTimeout(this.#expiryTimer);
  }

  /** Tries until the lease would have expired anyway, but not for long: a failure here must not hide the body's result. */
  async release(discard: boolean | undefined): Promise<void> {
    this.stop();
    const giveUpAtMs = Math.min(this.#expiresAtMs, Date.now() + RELEASE_PATIENCE_MS);
    for (;;) {
      try {
        return await releaseLease(this.temporal, this.target, { uid: this.opened.uid, discard });
      } catch (error) {
        if (hasCode(error, 'NotFound')) return;
        if (!hasCode(error, 'TemporalUnavailable', 'TemporalError', 'Aborted')) throw error;
        if (error.code === 'Aborted' || Date.now() >= giveUpAtMs) return this.#warnUnreleased(error);
        await sleep(PAUSE_MS.afterFailure);
      }
    }
  }

  #warnUnreleased({ message }: Error): void {
    const { ref } = this.target;
    const outlook = this.#lease?.expiresAt ? `It expires at ${this.#lease.expiresAt}.` : `Run muster release ${ref}.`;
    process.emitWarning(`${ref} was not released: ${message} ${outlook}`, 'MusterWarning');
  }

  readonly #revive = (run: RunInfo): Promise<boolean> => reviveIfTerminated(this.temporal, run);

  get #expiresAtMs(): number {
    return this.#lease?.expiresAt ? Date.parse(this.#lease.expiresAt) : Infinity;
  }

  #see(status: AnyStatus): void {
    const lease = status as LeaseStatus;
    this.opened.uid ??= lease.uid;
    if (lease.uid !== undefined && lease.uid !== this.opened.uid) throw succeededError(lease.ref);
    const hasNewExpiry = lease.expiresAt !== this.#lease?.expiresAt;
    this.#lease = lease;
    if (hasNewExpiry) this.#armRenewal();
    this.options.onProgress?.(lease);
    if (lease.ended) this.#lost.abort(leaseEndedError(lease));
    else if (this.#isWatching) this.#armExpiry();
  }

  /** Renews when a third of the time that is left has passed, so that renewals which fail come closer together. */
  #armRenewal(): void {
    clearTimeout(this.#renewalTimer);
    const leftMs = this.#expiresAtMs - Date.now();
    if (leftMs === Infinity || this.#stopped.signal.aborted || this.#lost.signal.aborted) return;
    // The watch sees what comes of the renewal, be that a new expiry or the lease's end.
    const renew = (): Promise<unknown> =>
      renewLease(this.temporal, this.target, { uid: this.opened.uid }).catch(() => undefined);
    const pauseMs = Math.min(Math.max(leftMs / 3, PAUSE_MS.shortest), PAUSE_MS.longest);
    this.#renewalTimer = setTimeout(() => void renew().then(() => this.#armRenewal()), pauseMs);
  }

  async #watch(): Promise<void> {
    const signal = AbortSignal.any([this.#stopped.signal, this.#lost.signal]);
    const options = { signal, onOutage: this.options.onOutage, runId: this.opened.runId, revive: this.#revive };
    while (!signal.aborted) {
      try {
        for await (const status of watchStatus(this.temporal, this.target, options)) this.#see(status);
      } catch (error) {
        // An outage takes nothing from the holder. But a lease that Temporal has forgotten, as after a restore, protects nothing.
        if (!hasCode(error, 'TemporalUnavailable', 'TemporalError', 'NoWorker')) this.#lost.abort(error);
        await sleep(PAUSE_MS.afterFailure, undefined, { signal }).catch(() => undefined);
      }
    }
  }

  #armExpiry(): void {
    clearTimeout(this.#expiryTimer);
    const leftMs = this.#expiresAtMs - Date.now();
    if (leftMs === Infinity || this.#stopped.signal.aborted) return;
    if (leftMs > 0) this.#expiryTimer = setTimeout(() => this.#armExpiry(), Math.min(leftMs, PAUSE_MS.longest));
    else if (this.#lease) this.#lost.abort(leaseEndedError({ ...this.#lease, ended: 'expired' }));
  }
}
