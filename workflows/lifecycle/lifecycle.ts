import { allHandlersFinished, condition, isCancellation, makeContinueAsNewFunc } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import { endsAttempt, type Cause } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import type { Memo } from '../../protocol/memo.js';
import { historyIsLong } from '../history.js';
import { cancelWhen, quickly, steps, type PlainSteps, type Steps } from '../steps.js';
import { publish } from './display.js';
import { AttemptFailed, causeOf, Interrupted } from './failures.js';
import { Progress } from './progress.js';
import type { State } from './state.js';

export interface Timer {
  untilMs: number;
  summary: string;
}

/** What a kind adds to the status and the memo. */
export type Describe<S extends Spec, Data> = (run: Lifecycle<S, Data>) => { status: Partial<Status>; memo?: Memo };

/**
 * The waits and calls of a server, pool or host. Any of them may throw Interrupted or continue as new, and either
 * way the workflow starts again from its top. So record in `state` what is about to be done, and skip what is done.
 */
export class Lifecycle<S extends Spec, Data> extends Progress<S, Data> {
  /** The next wait continues as new. */
  wantsNewRun = false;
  private interruptions: (() => boolean)[] = [];
  private undoing = false;

  constructor(
    spec: S,
    state: State<Data>,
    private readonly describe: Describe<S, Data>,
  ) {
    super(spec, state);
  }

  get status(): Status {
    const { ref, phase, step, problem, spec, state } = this;
    return {
      ref,
      kind: spec.kind,
      name: spec.name,
      cloud: spec.cloud,
      phase,
      paused: state.paused,
      deleting: state.ending && phase !== 'Deleted' ? true : undefined,
      step,
      failures: state.failures,
      problem,
      kept: state.kept.length > 0 ? state.kept : undefined,
      keptUnlisted: state.keptUnlisted,
      ...this.describe(this).status,
    };
  }

  private get memo(): Memo {
    const { pin, hold } = this.state;
    return { pin, hold, ...this.describe(this).memo };
  }

  get interrupted(): boolean {
    return this.interruptions.some((applies) => applies());
  }

  /** Brings the search attributes, the memo and the UI's details up to date. */
  publish(): void {
    publish(this.status, this.memo);
  }

  /** Waits until `done` or the timer, and says whether it is done. */
  async wait(done: () => boolean, timer?: Timer): Promise<boolean> {
    const runIsOver = (): boolean => this.wantsNewRun || historyIsLong();
    const awake = (): boolean => done() || this.interrupted || runIsOver();
    const leftMs = timer ? timer.untilMs - Date.now() : Infinity;
    if (!awake() && leftMs > 0) {
      this.publish();
      await (timer ? condition(awake, leftMs, { summary: timer.summary }) : condition(awake));
    }
    if (runIsOver()) {
      await condition(allHandlersFinished);
      // Temporal would start the next run without the memo, and a ledger or an audit may look before that run does.
      const memo = Object.fromEntries(Object.entries(this.memo).filter(([, value]) => value !== undefined));
      await makeContinueAsNewFunc({ memo })(this.spec, { carried: this.state });
    }
    if (this.interrupted) throw new Interrupted();
    return done();
  }

  /** Comes before anything is started: holds while paused, unless an undo is under way. */
  async checkpoint(step: string): Promise<void> {
    await this.wait(() => this.undoing || !this.state.paused);
    this.step = step;
    this.publish();
  }

  /** The second layer of retry: calls until it succeeds or ends the attempt. A call in flight is let finish. */
  call<T>(summary: string, call: (steps: Steps) => Promise<T>): Promise<T> {
    return this.persist(summary, () => call(steps(summary)));
  }

  /** Like `call`, for a step that is nearly always quick. */
  callLocally<T>(summary: string, call: (steps: PlainSteps) => Promise<T>): Promise<T> {
    return this.persist(summary, () => quickly(summary, call));
  }

  /** Like `call`, for an activity that waits: an interruption cancels it. */
  watch<T>(summary: string, call: (steps: Steps) => Promise<T>): Promise<T> {
    return this.persist(summary, () =>
      cancelWhen(
        () => this.interrupted,
        () => call(steps(summary)),
      ),
    );
  }

  /** Ends the attempt if the cause says so; else shows it, and returns when it is time to call again. */
  async overcome(cause: Cause): Promise<void> {
    // An undo has no attempt to end: it can only be tried again.
    if (endsAttempt(cause) && !this.undoing) throw new AttemptFailed(cause);
    this.obstruct(cause);
    const untilMs = this.obstacle?.untilMs ?? 0;
    await this.wait(() => this.obstacle?.untilMs !== untilMs, { untilMs, summary: `Call again after ${cause.reason}` });
  }

  /** Returns when a failed attempt's backoff is over. */
  async awaitNextAttempt(): Promise<void> {
    while (this.backingOff()) {
      const { backoff, problem } = this.state;
      const summary = `Back off ${formatDuration(backoff?.delayMs ?? 0)} after ${problem?.reason}`;
      this.step = undefined;
      await this.wait(
        () => this.state.backoff !== backoff,
        backoff?.untilMs ? { untilMs: backoff.untilMs, summary } : undefined,
      );
    }
  }

  /** Runs `body` with one more reason to interrupt its waits. */
  unless<T>(interruption: () => boolean, body: () => Promise<T>): Promise<T> {
    return this.within([...this.interruptions, interruption], this.undoing, body);
  }

  /** Runs `body` to its end through a pause, a new spec or a delete. Only a change to `delete --keep` interrupts it. */
  undo<T>(body: () => Promise<T>): Promise<T> {
    const keeping = this.state.ending === 'keep';
    return this.within([() => !keeping && this.state.ending === 'keep'], true, body);
  }

  private async within<T>(interruptions: (() => boolean)[], undoing: boolean, body: () => Promise<T>): Promise<T> {
    const outer = { interruptions: this.interruptions, undoing: this.undoing };
    Object.assign(this, { interruptions, undoing });
    try {
      return await body();
    } finally {
      Object.assign(this, outer);
    }
  }

  private async persist<T>(summary: string, call: () => Promise<T>): Promise<T> {
    for (;;) {
      await this.checkpoint(summary);
      try {
        const result = await call();
        this.obstacle = undefined;
        return result;
      } catch (error) {
        if (isCancellation(error) && this.interrupted) throw new Interrupted();
        await this.overcome(causeOf(error));
      }
    }
  }
}
