import { log, metricMeter } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import { describeCause, needsPerson, type Cause } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import type { Phase, Problem, Status } from '../../model/status.js';
import { assign } from './assign.js';
import { backoffDelayMs, callBackoff } from './backoff.js';
import { logFields, toProblem } from './failures.js';
import type { Intent } from './intent.js';
import { metricLabelsOf } from './metric-labels.js';
import { patchedInFormat2 } from './patches.js';
import type { Progress } from './progress.js';
import type { RetriesState } from './state.js';

/** A longer Retry-After is more likely a wrong clock than a wish. */
const LONGEST_RETRY_AFTER_MS = 15 * 60_000;

/** A call that failed and will be made again. While it lasts, its problem is shown in place of the resource's own. */
interface FailedCall {
  problem: Problem;
  /** The failure needs a person, so the resource shows as Blocked. */
  blocking: boolean;
  untilMs: number;
}

interface AttemptFailureOptions {
  /** Shown during the backoff, in place of Backoff. */
  phase?: Phase;
  /** In place of the policy's delay. */
  delayMs?: number;
  /** This workflow makes no further attempt, so there is no backoff. */
  last?: boolean;
  /** A member has put this failure into the metrics already. */
  relayed?: boolean;
}

/**
 * Counts a resource's failures, and works out when to try again. Nothing here waits.
 * A failed call is made again and undoes nothing. A failed attempt is rolled back, and the next follows the policy's backoff.
 */
export class Retries {
  readonly #intent: Intent<Spec>;
  readonly #progress: Progress;
  readonly #state: RetriesState;
  #failedCall?: FailedCall;
  /** Outlasts `#failedCall`, so that a failure which keeps coming back keeps its `since` and is told once. */
  #lastCallProblem?: Problem;

  constructor(intent: Intent<Spec>, progress: Progress, state: RetriesState) {
    this.#intent = intent;
    this.#progress = progress;
    this.#state = state;
  }

  get failures(): Readonly<Status['failures']> {
    return this.#state.failures;
  }

  get failedAttempts(): number {
    return this.#state.attempts;
  }

  /** True from the last failure on, whereas the phase turns Failed only after the rollback. */
  get outOfAttempts(): boolean {
    return this.#progress.phase === 'Failed' || this.backoff?.phase === 'Failed';
  }

  get backoff(): Readonly<RetriesState['backoff']> {
    return this.#state.backoff;
  }

  get failedCall(): Readonly<FailedCall> | undefined {
    return this.#failedCall;
  }

  /** Counts a failed attempt, and sets the backoff before the next. */
  recordFailedAttempt(cause: Cause, options: AttemptFailureOptions = {}): void {
    const { policy, ending } = this.#intent;
    const count = this.#count(cause, options.relayed);
    const exhausted = ++this.#state.attempts >= policy.maxAttempts && policy.maxAttempts > 0 && !ending;
    const delayMs = options.delayMs ?? backoffDelayMs(policy.backoff, count, Math.random());
    // Another flavor or zone may still work.
    const endless = cause.doomed && options.delayMs === undefined && patchedInFormat2('heed-advice') ? true : undefined;
    const phase = exhausted ? 'Failed' : needsPerson(cause) || endless ? 'Blocked' : (options.phase ?? 'Backoff');
    this.#failedCall = undefined;
    this.#progress.setProblem(cause);
    if (options.last) {
      this.#warn('Attempt failed. Its pool plans the next.', cause, count);
      return this.#progress.addEvent(describeCause(cause), cause.reason);
    }
    this.#state.backoff = { phase, delayMs, endless };
    const outlook = exhausted
      ? 'It is out of attempts, and waits for muster retry.'
      : endless
        ? 'The same spec would fail again, so it waits for an apply or muster retry.'
        : `Next attempt in ${formatDuration(delayMs)}; this repeats until it is corrected.`;
    this.#progress.addEvent(`Failure ${count}: ${describeCause(cause)} ${outlook}`, cause.reason);
    this.#warn(`Attempt failed. ${outlook}`, cause, count, exhausted || endless ? undefined : delayMs);
  }

  /** Counts a try that undoes nothing towards `maxAttempts`. False for the last try, which has to fail as an attempt. */
  spendAttempt(): boolean {
    const { maxAttempts } = this.#intent.policy;
    if (maxAttempts > 0 && this.#state.attempts + 1 >= maxAttempts) return false;
    this.#state.attempts++;
    return true;
  }

  /** Starts the backoff's clock and shows its phase, or ends the backoff if its time is up. True while it lasts. */
  advanceBackoff(): boolean {
    const { backoff } = this.#state;
    if (!backoff) return false;
    if (backoff.phase !== 'Failed' && !backoff.endless) backoff.untilMs ??= Date.now() + backoff.delayMs;
    if (Date.now() >= (backoff.untilMs ?? Infinity)) {
      this.#endBackoff();
      return false;
    }
    this.#progress.setPhase(backoff.phase);
    return true;
  }

  /** Counts a failed call, and gives the time at which to make it again. */
  recordFailedCall(cause: Cause): number {
    const count = this.#count(cause);
    const askedMs = Math.min(cause.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS);
    const delayMs = askedMs + backoffDelayMs(callBackoff(this.#intent.policy.backoff, cause), count, Math.random());
    if (this.#lastCallProblem?.reason !== cause.reason) this.#progress.addEvent(describeCause(cause), cause.reason);
    this.#lastCallProblem = toProblem(cause, this.#lastCallProblem);
    this.#failedCall = { problem: this.#lastCallProblem, blocking: needsPerson(cause), untilMs: Date.now() + delayMs };
    const outlook = `Calling again in ${formatDuration(delayMs)}; this repeats until it is corrected.`;
    this.#warn(`Call failed, and nothing was undone. ${outlook}`, cause, count, delayMs);
    return this.#failedCall.untilMs;
  }

  clearFailedCall(): void {
    this.#failedCall = undefined;
  }

  /** For calls whose success says nothing about the call that failed, which therefore stays in view. */
  async keepingFailedCall(calls: () => Promise<void>): Promise<void> {
    const failedCall = this.#failedCall;
    await calls();
    this.#failedCall ??= failedCall;
  }

  /** Counts and shows a create whose answer was lost, and which is not sent again before `untilMs`. */
  recordLostCreate(cause: Cause, untilMs: number): void {
    const delayMs = Math.max(0, untilMs - Date.now());
    this.#progress.addEvent(cause.message, cause.reason);
    this.#progress.setPhase('Provisioning', cause);
    const outlook = `Looking for it for ${formatDuration(delayMs)}; this repeats until it is corrected.`;
    this.#warn(`A create got no clear answer. ${outlook}`, cause, this.#count(cause), delayMs);
  }

  /** Ends any wait for the next attempt or call. The problem stays in view. */
  skipBackoff(): void {
    if (this.#failedCall) assign(this.#failedCall, { blocking: false, untilMs: Date.now() });
    if (this.backoff) this.#endBackoff();
  }

  /** Drops the next attempt and the next call, for a resource that is asked to end. */
  cancel(): void {
    this.#state.backoff = this.#failedCall = undefined;
  }

  /** Gives a resource that is out of attempts `maxAttempts` more. Its delays go on growing. */
  allowMoreAttempts(): void {
    this.#state.attempts = 0;
  }

  /** For a success or a changed spec. A rollback that succeeds is no reason to reset. */
  resetCounts(): void {
    assign(this.#state, { failures: {}, attempts: 0 });
  }

  /** Forgets every failure, for a resource that is Ready. */
  reset(): void {
    this.resetCounts();
    this.cancel();
    this.#lastCallProblem = undefined;
  }

  #endBackoff(): void {
    this.#state.backoff = undefined;
    this.#progress.setPhase('Provisioning');
  }

  #count({ reason }: Cause, relayed = false): number {
    const { failures } = this.#state;
    const counter = metricMeter.createCounter('muster_failures', undefined, 'Failed attempts and calls');
    if (!relayed) counter.add(1, { ...metricLabelsOf(this.#intent.spec), reason });
    return (failures[reason] = (failures[reason] ?? 0) + 1);
  }

  #warn(text: string, cause: Cause, count: number, nextDelayMs?: number): void {
    log.warn(text, logFields(this.#intent.ref, cause, count, nextDelayMs));
  }
}
