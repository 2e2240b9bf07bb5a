import type { Listed, Muster } from '../client/index.js';
import type { WorkerState } from './snapshot.js';

const SLOW_AFTER_MS = 5000;
/** A query may make a worker replay a history, so many resources are asked less often than few. */
const PAUSE_PER_QUERY_MS = 100;

/** What only a worker can tell of pools, hosts and standalone servers. No member is asked. */
export class LiveStatuses {
  #byRef = new Map<string, Listed>();
  #worker: WorkerState = 'unknown';
  #pending?: { sinceMs: number; done: Promise<void> };
  #dueAtMs = 0;

  constructor(private readonly muster: Muster) {}

  get worker(): WorkerState {
    const isOverdue = this.#pending && Date.now() - this.#pending.sinceMs > SLOW_AFTER_MS;
    return isOverdue && this.#worker !== 'missing' ? 'slow' : this.#worker;
  }

  /** Never rejects. A read that is under way is joined. */
  async refresh(): Promise<void> {
    if (Date.now() < this.#dueAtMs) return;
    this.#pending ??= { sinceMs: Date.now(), done: this.#read().finally(() => (this.#pending = undefined)) };
    await this.#pending.done;
  }

  /** The record decides the phase and the reason, as an answer may be older. An answer adds what still fits them. */
  addTo(record: Listed): Listed {
    const live = this.#byRef.get(record.ref);
    if (!live || record.phase === 'Terminated') return record;
    const { replicas, warnings, drift, step, problem } = live;
    return {
      ...record,
      ...{ replicas, warnings, drift },
      ...(live.phase === record.phase && { step }),
      ...(problem && problem.reason === record.reason && { problem }),
    };
  }

  async #read(): Promise<void> {
    // The read of the records meets the same failure, and shows it.
    const listed = await this.muster.list().catch(() => undefined);
    const open = listed?.filter(({ phase }) => phase !== 'Terminated') ?? [];
    const answered = open.filter(({ live }) => live);
    if (listed) this.#byRef = new Map(answered.map((each) => [each.ref, each]));
    this.#worker = answered.length > 0 ? 'answers' : open.length > 0 ? 'missing' : 'unknown';
    this.#dueAtMs = Date.now() + answered.length * PAUSE_PER_QUERY_MS;
  }
}
