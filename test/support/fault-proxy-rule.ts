import type { Fault } from './fault-proxy-faults.js';
import { type LoggedRequest, type Match, matches } from './fault-proxy-log.js';

/** Picks a fault, or none, for each request: seeded chaos is one such function. */
export type FaultPicker = (request: LoggedRequest) => Fault | undefined;

export interface Schedule {
  /** Lets this many matching requests pass first. */
  skip?: number;
  /** Then hits every nth: 4 hits the 4th, the 8th and so on. */
  every?: number;
  /** Stops after this many hits. */
  times?: number;
}

export class Rule {
  hits = 0;
  private seen = 0;
  private removed = false;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly match: Match,
    private readonly fault: Fault | FaultPicker,
    private readonly schedule: Schedule,
  ) {}

  /** How many requests wait in a hold now. With `hold('after')`, the cloud has answered each of them. */
  get held() {
    return this.waiting.length;
  }

  /** Lets the held requests go on, even those whose client has died, and holds no more. */
  release() {
    this.remove();
  }

  remove() {
    this.removed = true;
    for (const resume of this.waiting.splice(0)) resume();
  }

  async released() {
    if (!this.removed) await new Promise<void>((resume) => this.waiting.push(resume));
  }

  faultFor(request: LoggedRequest) {
    const { skip = 0, every = 1, times = Infinity } = this.schedule;
    if (this.removed || this.hits >= times || !matches(this.match, request)) return undefined;
    const position = ++this.seen - skip;
    if (position < 1 || position % every !== 0) return undefined;
    const fault = typeof this.fault === 'function' ? this.fault(request) : this.fault;
    if (fault) this.hits++;
    return fault;
  }
}
