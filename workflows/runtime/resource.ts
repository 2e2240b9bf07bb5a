import { allHandlersFinished, condition, isCancellation, makeContinueAsNewFunc } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { formatDuration } from '../../model/duration.js';
import type { Policy } from '../../model/policy.js';
import { endsAttempt, type Cause } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import type { Phase, Problem, Status } from '../../model/status.js';
import { listingOf, type Build } from '../../protocol/listing.js';
import type { Memo } from '../../protocol/memo.js';
import type { Pin } from '../../protocol/pin.js';
import type { StoredKeys } from '../../protocol/stored-keys.js';
import { activities, cancelWhen, localThenRegular, pollUnless } from './activities.js';
import { publish } from './display.js';
import { AttemptFailed, causeOf, Interrupted, isoTime } from './failures.js';
import { historyIsLong } from './history.js';
import { Intent } from './intent.js';
import { Progress } from './progress.js';
import { Reservation } from './reservation.js';
import { Retries } from './retries.js';
import { Revisions } from './revisions.js';
import { carryState, openState, type CarriedState, type Start } from './state.js';

export interface Timer {
  untilMs: number;
  /** Shown beside the timer in the Temporal UI. */
  summary: string;
}

/**
 * - `regular`: an activity that is let finish, whatever happens meanwhile.
 * - `local`: the same for an activity that is nearly always quick. See `localThenRegular`.
 * - `cancellable`: an activity that waits for the cloud. An interruption cancels it.
 */
type CallMode = 'regular' | 'local' | 'cancellable';

/**
 * How a pass ends: the resource matches its spec, or it shows this phase and cause.
 * `serving` is Ready too, but does not show that earlier failures are over.
 */
export type Verdict = 'converged' | 'serving' | { phase: Phase; cause?: Cause };

/** What a kind of resource adds to the status and the memo. */
export interface Description {
  status: Partial<Status>;
  memo?: Memo;
  build?: Build;
}

interface ResourceOptions<S extends Spec, Data extends object> {
  /** The data of a workflow that has no carried state. */
  data: Data;
  storedKeys: StoredKeys<Data>;
  describe(resource: ResourceContext<S, Data>): Description;
  /** Gives false while replaying a history whose worker concluded a pass without looking for a new spec. */
  heedsLateChange?(): boolean;
  /** The workflow task timeout of the next run. Default: that of this run. */
  nextTaskTimeoutMs?(data: Data): number;
}

/**
 * What the code of a server, pool or host works with: its state, and every way in which it waits or calls an activity.
 *
 * Any wait or call may throw `Interrupted` or continue as new, and either way the workflow starts again from its top.
 * So record in `data` what is about to be done, and skip what is done.
 */
export class ResourceContext<S extends Spec, Data extends object> {
  readonly intent: Intent<S>;
  readonly progress: Progress;
  readonly retries: Retries;
  readonly reservation: Reservation;
  readonly revisions: Revisions;
  readonly #state: CarriedState<Data>;
  readonly #options: ResourceOptions<S, Data>;
  #scope = { interruptions: [] as (() => boolean)[], uninterruptible: false };
  #wantsNewRun = false;

  constructor(spec: S, start: Start | undefined, options: ResourceOptions<S, Data>) {
    this.#state = openState(start ?? {}, options.data, options.storedKeys);
    this.#options = options;
    this.intent = new Intent(spec, this.#state);
    this.progress = new Progress(this.intent, this.#state);
    this.retries = new Retries(this.intent, this.progress, this.#state);
    this.reservation = new Reservation(this.#state);
    this.revisions = new Revisions(this.#state);
  }

  // State

  get spec(): S {
    return this.intent.spec;
  }

  get ref(): string {
    return this.intent.ref;
  }

  get policy(): Policy {
    return this.intent.policy;
  }

  get data(): Data {
    return this.#state.data;
  }

  /** Absent until the resource has reached its cloud once. */
  get knownPin(): Pin | undefined {
    return this.#state.pin;
  }

  get pin(): Pin {
    if (!this.#state.pin) throw new Error(`${this.ref} was used before it was pinned to a cloud`);
    return this.#state.pin;
  }

  setPin(pin: Pin | undefined): void {
    this.#state.pin = pin;
  }

  // What people see

  /** The resource's own phase, unless a failed call blocks it. */
  get shownPhase(): Phase {
    return this.retries.failedCall?.blocking ? 'Blocked' : this.progress.phase;
  }

  /** The problem of a failed call, or what holds up a wait, or else the resource's own. */
  get shownProblem(): Problem | undefined {
    const { failedCall, backoff } = this.retries;
    const problem = failedCall?.problem ?? this.progress.holdUp ?? this.progress.problem;
    const nextMs = this.intent.paused ? undefined : (failedCall ?? backoff)?.untilMs;
    return problem && { ...problem, nextAttemptAt: nextMs === undefined ? undefined : isoTime(nextMs) };
  }

  get status(): Status {
    return this.#statusWith(this.#options.describe(this));
  }

  #statusWith(own: Description): Status {
    const { ref, spec, intent, progress, shownPhase } = this;
    return {
      ref,
      kind: spec.kind,
      name: spec.name,
      cloud: spec.cloud,
      phase: shownPhase,
      paused: intent.paused,
      labels: spec.labels,
      protected: intent.isProtected || undefined,
      createdAt: progress.createdAt,
      deleting: intent.ending && shownPhase !== 'Deleted' ? true : undefined,
      step: progress.doing,
      failures: this.retries.failures,
      problem: this.shownProblem,
      kept: progress.leftovers.length > 0 ? progress.leftovers : undefined,
      keptUnlisted: progress.unlistedLeftovers,
      ...own.status,
    };
  }

  /** Brings the search attributes, the memo and the Temporal UI's details up to date. */
  publish(): void {
    const { status, memo } = this.#display();
    publish(status, memo);
  }

  #display(): { status: Status; memo: Memo } {
    const own = this.#options.describe(this);
    const status = this.#statusWith(own);
    const listing = listingOf(status, own.build);
    return { status, memo: { pin: this.knownPin, hold: this.reservation.hold, listing, ...own.memo } };
  }

  // Waiting

  /** Waits until `done` holds or the timer fires. Every other wait, and every call but `tryCall`, goes through here. */
  async waitUntil(done: () => boolean, timer?: Timer): Promise<void> {
    const awake = (): boolean => done() || this.interrupted || this.#runIsOver;
    const leftMs = timer ? timer.untilMs - Date.now() : Infinity;
    if (!awake() && leftMs > 0) {
      this.publish();
      await (timer ? condition(awake, leftMs, { summary: timer.summary }) : condition(awake));
    }
    if (this.#runIsOver) {
      await condition(allHandlersFinished);
      // Temporal would start the next run without the memo, and a ledger or an audit may look before that run sets it.
      const memo = Object.fromEntries(Object.entries(this.#display().memo).filter(([, value]) => value !== undefined));
      const workflowTaskTimeout = this.#options.nextTaskTimeoutMs?.(this.data);
      await makeContinueAsNewFunc({ memo, workflowTaskTimeout })(
        this.spec,
        carryState(this.#state, this.#options.storedKeys),
      );
    }
    if (this.interrupted) throw new Interrupted();
  }

  /** Comes before any work is started, and then shows `doing`. Uninterruptible work goes on through a pause. */
  async waitWhilePaused(doing: string): Promise<void> {
    await this.waitUntil(() => this.#scope.uninterruptible || !this.intent.paused);
    this.progress.setDoing(doing);
    this.publish();
  }

  /** Returns when the backoff after a failed attempt is over. */
  async waitOutBackoff(): Promise<void> {
    const { retries, progress } = this;
    while (retries.advanceBackoff()) {
      const { backoff } = retries;
      const summary = `Back off ${formatDuration(backoff?.delayMs ?? 0)} after ${progress.problem?.reason}`;
      const timer = backoff?.untilMs ? { untilMs: backoff.untilMs, summary } : undefined;
      progress.setDoing(undefined);
      await this.waitUntil(() => retries.backoff !== backoff, timer);
    }
  }

  continueAsNewAtNextWait(): void {
    this.#wantsNewRun = true;
  }

  get #runIsOver(): boolean {
    return this.#wantsNewRun || historyIsLong();
  }

  // Calling activities

  /** Calls an activity until it succeeds, or fails in a way that ends the attempt. */
  async call<T>(summary: string, call: (activities: Activities) => Promise<T>, mode: CallMode = 'regular'): Promise<T> {
    const regular = (): Promise<T> => call(activities(summary));
    const start = {
      regular,
      local: () => localThenRegular(summary, call),
      cancellable: () => cancelWhen(() => this.interrupted, regular),
    }[mode];
    // Not through `retryUntilDone`: its extra await would reorder a member's commands, which breaks replays.
    for (;;) {
      await this.waitWhilePaused(summary);
      try {
        const result = await start();
        this.retries.clearFailedCall();
        return result;
      } catch (error) {
        if (isCancellation(error) && this.interrupted) throw new Interrupted();
        await this.waitToRetry(causeOf(error));
      }
    }
  }

  /**
   * Shows `doing`, and runs a polling activity until it has news. Gives undefined if the activity failed, or was cancelled
   * for a new spec or for anything that ends a wait. The caller then makes a plain call, which deals with either.
   */
  async poll<T>(summary: string, doing: string, call: (activities: Activities) => Promise<T>): Promise<T | undefined> {
    const { spec, intent } = this;
    await this.waitWhilePaused(doing);
    const isUnwanted = (): boolean =>
      this.interrupted || this.#runIsOver || this.spec !== spec || (intent.paused && !this.#scope.uninterruptible);
    return pollUnless(isUnwanted, summary, call);
  }

  /** Shows a failure as `call` does, and returns when it is time to call again. Some causes end the attempt instead. */
  async waitToRetry(cause: Cause): Promise<void> {
    // An undo has no attempt to end, and can only be tried again.
    if (endsAttempt(cause) && !this.#scope.uninterruptible) throw new AttemptFailed(cause);
    const untilMs = this.retries.recordFailedCall(cause);
    const timer = { untilMs, summary: `Call again after ${cause.reason}` };
    await this.waitUntil(() => this.retries.failedCall?.untilMs !== untilMs, timer);
  }

  /** One try, for a resource that has other work to do meanwhile. A failure is recorded, and gives undefined. */
  async tryCall<T>(summary: string, call: (activities: Activities) => Promise<T>): Promise<T | undefined> {
    try {
      const result = await call(activities(summary));
      this.retries.clearFailedCall();
      return result;
    } catch (error) {
      const cause = causeOf(error);
      if (this.interrupted) return undefined;
      if (endsAttempt(cause)) this.retries.recordFailedAttempt(cause);
      else this.retries.recordFailedCall(cause);
      return undefined;
    }
  }

  // Interruptions

  /** What is wanted has changed since this pass began. */
  get interrupted(): boolean {
    return this.#scope.interruptions.some((applies) => applies());
  }

  /**
   * A call in flight is let finish, so the spec may have changed by the time it returns. The next wait or call notices
   * that, and so does `conclude`. This is for code that commits to the old spec before reaching any of them.
   */
  restartIfInterrupted(): void {
    if (this.interrupted && (this.#options.heedsLateChange?.() ?? true)) throw new Interrupted();
  }

  /** Shows what a pass has come to. It is the only way to Ready, which uses up the consent that came with the spec. */
  conclude(judge: () => Verdict | undefined): void {
    this.restartIfInterrupted();
    this.progress.setDoing(undefined);
    const verdict = judge();
    if (verdict === 'converged' || verdict === 'serving') {
      this.intent.setConsent({});
      if (verdict === 'converged') this.retries.reset();
      this.progress.markReady();
    } else if (verdict) this.progress.setPhase(verdict.phase, verdict.cause);
  }

  /** Adds a reason to interrupt the rest of this pass. */
  interruptPassWhen(interruption: () => boolean): void {
    this.#scope.interruptions.push(interruption);
  }

  /** Runs `work` with one more reason to interrupt it. */
  interruptibleBy<T>(interruption: () => boolean, work: () => Promise<T>): Promise<T> {
    return this.#within([...this.#scope.interruptions, interruption], this.#scope.uninterruptible, work);
  }

  /** Runs `work` to its end through a pause, a new spec or a delete. Only a change to `delete --keep` interrupts it. */
  uninterruptible<T>(work: () => Promise<T>): Promise<T> {
    const isAbandoning = (): boolean => this.intent.ending === 'keep';
    const wasAbandoning = isAbandoning();
    return this.#within([() => !wasAbandoning && isAbandoning()], true, work);
  }

  async #within<T>(interruptions: (() => boolean)[], uninterruptible: boolean, work: () => Promise<T>): Promise<T> {
    const outer = this.#scope;
    this.#scope = { interruptions, uninterruptible };
    try {
      return await work();
    } finally {
      this.#scope = outer;
    }
  }
}
