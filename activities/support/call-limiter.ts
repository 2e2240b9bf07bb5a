import { Failure } from './failures.js';

/** A caller that waits longer fails, so that its workflow shows the wait and calls again. */
const LONGEST_WAIT_MS = 60_000;

interface Waiter {
  sinceMs: number;
  admit(): void;
  refuse(failure: Failure): void;
}

/** Lets `size` calls run at once, in order of arrival. No caller waits unnoticed behind calls that hang. */
export class CallLimiter {
  private running = 0;
  private stalled = false;
  private readonly waiting: Waiter[] = [];
  private readonly stallTimer: NodeJS.Timeout;

  /**
   * When no call has begun for `stallMs`, all waiting callers are refused. `busyWith` names the calls in the refusal.
   */
  constructor(
    private readonly size: number,
    stallMs: number,
    private readonly busyWith: string,
  ) {
    this.stallTimer = setTimeout(() => {
      this.stalled = true;
      for (const waiter of this.waiting.splice(0)) waiter.refuse(this.refusal());
    }, stallMs).unref();
  }

  async run<T>(call: () => Promise<T>): Promise<T> {
    if (this.running < this.size) this.running++;
    else if (this.stalled) throw this.refusal();
    else await new Promise<void>((admit, refuse) => this.waiting.push({ sinceMs: performance.now(), admit, refuse }));
    this.stalled = false;
    this.stallTimer.refresh();
    try {
      return await call();
    } finally {
      this.admitNext();
    }
  }

  private admitNext(): void {
    const next = this.waiting.shift();
    if (next) next.admit();
    else this.running--;
    const oldestAllowedMs = performance.now() - LONGEST_WAIT_MS;
    while ((this.waiting[0]?.sinceMs ?? Infinity) < oldestAllowedMs) this.waiting.shift()?.refuse(this.refusal());
  }

  private refusal(): Failure {
    return new Failure('WaitingForTurn', `Waiting for a turn behind ${this.size} ${this.busyWith}.`);
  }
}
