import { setImmediate, setTimeout } from 'node:timers/promises';

/** How often the wait for the next batch is worked out again, as a more urgent caller may have joined. */
const RECHECK_MS = 100;

/** A batcher's times are those of `performance.now()`, which no change of the wall clock moves. */
export interface LastBatch {
  endedAtMs: number;
  tookMs: number;
}

/** Serves many callers with one call at a time. A caller's batch always begins after it asked. */
export class Batcher<Item, Result> {
  private waiting: { item: Item; resolve: (result: Promise<Result>) => void }[] = [];
  private running = false;
  private last: LastBatch = { endedAtMs: 0, tookMs: 0 };

  constructor(
    private readonly serve: (items: Item[]) => Promise<Result>,
    private readonly dueAtMs: (items: Item[], last: LastBatch) => number = () => 0,
  ) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve) => {
      this.waiting.push({ item, resolve });
      if (!this.running) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.running = true;
    while (this.waiting.length > 0) {
      await setImmediate();
      while (this.leftMs() > 0) await setTimeout(Math.min(this.leftMs(), RECHECK_MS));
      const batch = this.waiting.splice(0);
      const begunAtMs = performance.now();
      const result = this.serve(batch.map(({ item }) => item));
      for (const { resolve } of batch) resolve(result);
      await result.catch(() => undefined);
      this.last = { endedAtMs: performance.now(), tookMs: performance.now() - begunAtMs };
    }
    this.running = false;
  }

  private leftMs(): number {
    const items = this.waiting.map(({ item }) => item);
    return this.dueAtMs(items, this.last) - performance.now();
  }
}
