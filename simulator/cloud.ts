import type { ServiceName } from './services.js';
import type { Job, JobKind, State } from './state.js';

export interface Timing {
  bootMs: number;
  deleteMs: number;
  ironicStepMs: number;
}

export interface JobRunner {
  /** The job waits while this service is stopped. */
  needs?: ServiceName;
  run(cloud: Cloud, id: string): void;
}

/**
 * What the services share: the records, and a queue of background work. There are no timers. Instead, before the
 * records are read, `catchUp` runs the jobs that are due, each with the clock set to that job's time.
 */
export class Cloud {
  now = Date.now();
  private readonly stopped = new Set<ServiceName>();

  constructor(
    readonly state: State,
    readonly timing: Timing,
    private readonly runners: Record<JobKind, JobRunner>,
  ) {}

  schedule(kind: JobKind, id: string, delayMs: number): void {
    const at = this.now + delayMs;
    const { jobs } = this.state;
    jobs.splice(jobs.findLastIndex((job) => job.at <= at) + 1, 0, { kind, id, at });
  }

  /** Drops the work that is queued for a resource. */
  cancel(id: string): void {
    this.state.jobs = this.state.jobs.filter((job) => job.id !== id);
  }

  catchUp(): void {
    const present = Date.now();
    for (let job = this.takeDue(present); job; job = this.takeDue(present)) {
      this.now = job.at;
      this.runners[job.kind].run(this, job.id);
    }
    this.now = present;
  }

  isStopped(service: ServiceName): boolean {
    return this.stopped.has(service);
  }

  stop(service: ServiceName): void {
    this.stopped.add(service);
  }

  start(service: ServiceName): void {
    this.stopped.delete(service);
    // Jobs that waited for the service run as of now, not as of the time when they were first due.
    for (const job of this.state.jobs) job.at = Math.max(job.at, this.now);
  }

  private takeDue(present: number): Job | undefined {
    const { jobs } = this.state;
    for (const [index, job] of jobs.entries()) {
      if (job.at > present) break;
      const { needs } = this.runners[job.kind];
      if (!needs || !this.stopped.has(needs)) return jobs.splice(index, 1)[0];
    }
    return undefined;
  }
}
