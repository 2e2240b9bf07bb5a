import { log, metricMeter } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import { resolvePolicy, type Policy } from '../../model/policy.js';
import { describeCause, needsPerson, type Cause, type Reason } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { Spec } from '../../model/spec.js';
import type { Leftover, Phase, Problem } from '../../model/status.js';
import type { Pin } from '../../protocol/pin.js';
import { backoffDelayMs, callBackoff } from './backoff.js';
import { isoTime, toProblem } from './failures.js';
import type { State } from './state.js';

const STORY_LENGTH = 60;
/** The list is carried beside a pool's members, and Temporal takes no payload over 2 MB. This fits 10,000 servers. */
const MAX_KEPT_BYTES = 900_000;
/** A longer Retry-After is more likely a wrong clock than a wish. */
const LONGEST_RETRY_AFTER_MS = 15 * 60_000;

/** A call that failed and will be made again. It hides the last attempt's problem only while it lasts. */
interface Obstacle {
  problem: Problem;
  blocking: boolean;
  untilMs: number;
}

/** How a resource is doing: its phase, its problem, its failure counts and its story. It never waits. */
export class Progress<S extends Spec, Data> {
  obstacle?: Obstacle;
  /** What it is doing now. */
  step?: string;
  private lastObstacle?: Problem;
  private keptBytes?: number;

  constructor(
    public spec: S,
    readonly state: State<Data>,
  ) {}

  get data(): Data {
    return this.state.data;
  }

  get ref(): string {
    return refOf(this.spec);
  }

  get policy(): Policy {
    return resolvePolicy(this.spec.policy);
  }

  get pin(): Pin {
    if (!this.state.pin) throw new Error(`${this.ref} was used before it was pinned to a cloud`);
    return this.state.pin;
  }

  get phase(): Phase {
    return this.obstacle?.blocking ? 'Blocked' : this.state.phase;
  }

  get problem(): Problem | undefined {
    const { problem, backoff, paused } = this.state;
    const shown = this.obstacle?.problem ?? problem;
    const nextMs = paused ? undefined : (this.obstacle ?? backoff)?.untilMs;
    return shown && { ...shown, nextAttemptAt: nextMs === undefined ? undefined : isoTime(nextMs) };
  }

  /** True from the last failure on, while the phase turns Failed only after the undo. */
  get outOfAttempts(): boolean {
    return this.state.phase === 'Failed' || this.state.backoff?.phase === 'Failed';
  }

  note(text: string, reason?: Reason): void {
    this.state.story.push({ at: isoTime(Date.now()), text, reason });
    this.state.story.splice(0, this.state.story.length - STORY_LENGTH);
  }

  /** Lists something that is left behind or, when the list is full, logs it. */
  keep(leftover: Leftover): void {
    const { state } = this;
    this.keptBytes = (this.keptBytes ?? bytesOf(state.kept)) + bytesOf(leftover) + 1;
    if (this.keptBytes <= MAX_KEPT_BYTES) return void state.kept.push(leftover);
    if (!state.keptUnlisted) this.note(`Only the first ${state.kept.length} that are left behind are listed.`);
    state.keptUnlisted = (state.keptUnlisted ?? 0) + 1;
    log.warn('Left behind, and not listed, as the list is full.', { ref: this.ref, leftover });
  }

  /** Shows a phase, and a problem if one is given. Nothing is counted. */
  show(phase: Phase, cause?: Cause): void {
    this.state.phase = this.state.ending && phase !== 'Blocked' ? 'Deleting' : phase;
    if (!cause) return;
    if ((phase === 'Degraded' || phase === 'Blocked') && cause.reason !== this.state.problem?.reason) {
      log.warn(`It is ${phase}.`, this.logFields(cause));
    }
    this.state.problem = toProblem(cause, this.state.problem);
  }

  /** Takes back a problem that is over. */
  withdraw(reason: Reason): void {
    if (this.state.problem?.reason === reason) this.state.problem = undefined;
  }

  /** Counts a failed attempt and plans the next. `phase` replaces Backoff, and `delayMs` the policy's delay. */
  fail(cause: Cause, options: { phase?: Phase; delayMs?: number; last?: boolean } = {}): void {
    const { state, policy } = this;
    const count = this.count(cause);
    const exhausted = ++state.attempts >= policy.maxAttempts && policy.maxAttempts > 0 && !state.ending;
    const delayMs = options.delayMs ?? backoffDelayMs(policy.backoff, count, Math.random());
    const phase = exhausted ? 'Failed' : needsPerson(cause) ? 'Blocked' : (options.phase ?? 'Backoff');
    this.obstacle = undefined;
    state.problem = toProblem(cause, state.problem);
    if (options.last) {
      log.warn('Attempt failed. Its pool plans the next.', this.logFields(cause, count));
      return this.note(describeCause(cause), cause.reason);
    }
    state.backoff = { phase, delayMs };
    const outlook = exhausted
      ? 'It is out of attempts, and waits for muster retry.'
      : `Next attempt in ${formatDuration(delayMs)}; this repeats until it is corrected.`;
    this.note(`Failure ${count}: ${describeCause(cause)} ${outlook}`, cause.reason);
    log.warn(`Attempt failed. ${outlook}`, this.logFields(cause, count, exhausted ? undefined : delayMs));
  }

  /** Shows the planned backoff and starts its clock. False if there is none, or it is over. */
  backingOff(): boolean {
    const { backoff } = this.state;
    if (!backoff) return false;
    if (backoff.phase !== 'Failed') backoff.untilMs ??= Date.now() + backoff.delayMs;
    if (Date.now() >= (backoff.untilMs ?? Infinity)) {
      this.endBackoff();
      return false;
    }
    this.show(backoff.phase);
    return true;
  }

  /** Counts a failed call and plans when to make it again. */
  obstruct(cause: Cause): void {
    const count = this.count(cause);
    const askedMs = Math.min(cause.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS);
    const delayMs = askedMs + backoffDelayMs(callBackoff(this.policy.backoff, cause), count, Math.random());
    if (this.lastObstacle?.reason !== cause.reason) this.note(describeCause(cause), cause.reason);
    this.lastObstacle = toProblem(cause, this.lastObstacle);
    this.obstacle = { problem: this.lastObstacle, blocking: needsPerson(cause), untilMs: Date.now() + delayMs };
    const outlook = `Calling again in ${formatDuration(delayMs)}; this repeats until it is corrected.`;
    log.warn(`Call failed, and nothing was undone. ${outlook}`, this.logFields(cause, count, delayMs));
  }

  /** Counts and shows a create whose answer was lost, and which is not sent again before `untilMs`. */
  doubt(cause: Cause, untilMs: number): void {
    const delayMs = Math.max(0, untilMs - Date.now());
    this.note(cause.message, cause.reason);
    this.show('Provisioning', cause);
    const outlook = `Looking for it for ${formatDuration(delayMs)}; this repeats until it is corrected.`;
    log.warn(`A create got no clear answer. ${outlook}`, this.logFields(cause, this.count(cause), delayMs));
  }

  /** Ends any wait for the next attempt or call. The problem stays in view. */
  lookAgain(): void {
    if (this.obstacle) Object.assign(this.obstacle, { blocking: false, untilMs: Date.now() });
    if (this.state.backoff) this.endBackoff();
  }

  /** Only a success or a changed spec calls this; a successful undo does not. */
  resetCounts(): void {
    Object.assign(this.state, { failures: {}, attempts: 0 });
  }

  ready(): void {
    const { state } = this;
    if (state.startedAtMs !== undefined) {
      const tookMs = Date.now() - state.startedAtMs;
      this.note(`Ready after ${formatDuration(tookMs)}.`);
      metricMeter
        .createHistogram('muster_time_to_ready', 'float', 's', 'Seconds from an apply to Ready')
        .record(tookMs / 1000, { kind: this.spec.kind, cloud: this.spec.cloud });
    }
    this.resetCounts();
    Object.assign(state, { consent: {}, problem: undefined, backoff: undefined, startedAtMs: undefined });
    this.obstacle = this.lastObstacle = this.step = undefined;
    this.show('Ready');
  }

  private endBackoff(): void {
    this.state.backoff = undefined;
    this.show('Provisioning');
  }

  private count({ reason }: Cause): number {
    metricMeter
      .createCounter('muster_failures', undefined, 'Failed attempts and calls')
      .add(1, { kind: this.spec.kind, cloud: this.spec.cloud, reason });
    return (this.state.failures[reason] = (this.state.failures[reason] ?? 0) + 1);
  }

  private logFields(cause: Cause, count?: number, nextDelayMs?: number): Record<string, unknown> {
    const { reason, message, fault, requestId } = cause;
    return { ref: this.ref, reason, count, nextDelayMs, problem: message, fault, requestId };
  }
}

function bytesOf(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}
