import { createHash } from 'node:crypto';

/** Each actor draws from a stream of its own, so that its choices do not depend on how the others were timed. */
export class Random {
  private draws = 0;

  constructor(
    private readonly seed: number,
    private readonly stream: string,
  ) {}

  chance(probability: number) {
    return this.next() < probability;
  }

  /** Both ends included. */
  between(low: number, high: number) {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  pick<T>(items: readonly T[]) {
    return items[this.between(0, items.length - 1)]!;
  }

  shuffled<T>(items: readonly T[]) {
    const keyed = items.map((item) => ({ item, key: this.next() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }

  private next() {
    return createHash('sha1').update(`${this.seed} ${this.stream} ${this.draws++}`).digest().readUInt32BE() / 2 ** 32;
  }
}
