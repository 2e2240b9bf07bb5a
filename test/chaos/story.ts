import { setTimeout as sleep } from 'node:timers/promises';

export type Rule =
  | 'overshoot'
  | 'twin'
  | 'vanished'
  | 'unreplaced'
  | 'lost'
  | 'swapped'
  | 'overlap'
  | 'stranger'
  | 'erased'
  | 'shared'
  | 'evicted'
  | 'partial'
  | 'convergence'
  | 'leak'
  | 'reservation';

/** A broken promise. Any other error is the soak's own. */
export class Violation extends Error {
  constructor(
    readonly rule: Rule,
    message: string,
    /** The reference of the resource that it is about. */
    readonly ref?: string,
  ) {
    super(message);
  }
}

export interface Entry {
  atMs: number;
  text: string;
  ref?: string;
}

/** What was asked for and injected. The first failure ends it, and with it every actor. */
export class Story {
  readonly beganAtMs = Date.now();
  readonly entries: Entry[] = [];
  readonly faults = new Map<string, number>();
  readonly actions = new Map<string, number>();
  private readonly ending = new AbortController();
  readonly failed = new Promise<never>((_, reject) => {
    this.ending.signal.onabort = () => reject(this.ending.signal.reason);
  });

  constructor() {
    this.failed.catch(() => undefined);
  }

  note(text: string, ref?: string) {
    this.entries.push({ atMs: Date.now(), text, ref });
  }

  /** Also shown at once, as a sign of life. */
  announce(text: string) {
    this.note(text);
    console.log(`${this.clock(Date.now())} ${text}`);
  }

  count(tally: 'faults' | 'actions', kind: string) {
    this[tally].set(kind, (this[tally].get(kind) ?? 0) + 1);
  }

  fail(error: unknown) {
    this.ending.abort(error);
  }

  async sleep(ms: number) {
    await sleep(ms);
    this.ending.signal.throwIfAborted();
  }

  /** Calls `attempt` until it stops throwing. At the deadline, its last error becomes a violation of `rule`. */
  async insist<T>(rule: Rule, patienceMs: number, attempt: () => Promise<T>, ref?: string) {
    for (const deadline = Date.now() + patienceMs; ; await this.sleep(1000)) {
      try {
        return await attempt();
      } catch (error) {
        if (Date.now() < deadline) continue;
        throw new Violation(rule, `After ${patienceMs / 1000} s: ${(error as Error).message}`, ref);
      }
    }
  }

  clock(atMs: number) {
    return `${((atMs - this.beganAtMs) / 1000).toFixed(1).padStart(7)} s`;
  }
}
