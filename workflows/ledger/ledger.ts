import { patched, setCurrentDetails } from '@temporalio/workflow';
import { addAmounts, describeAmounts, entriesOf, type Amounts, type Usage } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import type { Hold, LedgerAnswer } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import { causeOf } from '../lifecycle/failures.js';
import { quickly, steps } from '../steps.js';
import { addHolds, grantedAmounts, reapUnclaimed, serve, settle, type Book, type Round } from './book.js';

/** Others use the project too, so nothing is granted on an older reading. */
const READING_LIFE_MS = 5000;

export interface LedgerState {
  version: number;
  /** The credentials of whoever asked last. */
  pin: Pin;
  book: Book;
  checkAtMs: number;
  /** The holders could not be listed yet, so nothing is granted. */
  recovering?: boolean;
}

/** The book, with what it takes to read the cloud's usage and the holders' claims. */
export class Ledger {
  /** Something was released since the last reading, so there may be more room than it shows. */
  released = false;
  private reading?: { usage: Usage; begunAtMs: number };
  private unreadable?: Cause;
  private shortages: Round['shortages'] = new Map();

  constructor(readonly state: LedgerState) {}

  /** A ledger that starts empty may follow one that was terminated. Holders keep their holds in their memos. */
  async recover(): Promise<void> {
    for (;;) {
      try {
        const { holds, intervalMs } = await quickly('Get the holds back', (steps) =>
          steps.findHolds(this.state.pin.scope),
        );
        addHolds(this.state.book, holds);
        this.state.checkAtMs = Date.now() + intervalMs;
        this.state.recovering = this.unreadable = undefined;
        return;
      } catch (error) {
        const cause = causeOf(error);
        setCurrentDetails(`Cannot list the holders yet: ${cause.reason}`);
        if (!patched('recover-when-asked')) continue;
        // The holders show the cause, and their backoff decides when it is tried again.
        [this.state.recovering, this.unreadable] = [true, cause];
        return;
      }
    }
  }

  async reap(): Promise<void> {
    const { book, pin } = this.state;
    const holds = book.holds.map(({ id, holder }) => ({ id, holder }));
    const found = await steps('Look for lost holders')
      .findOrphanedHolds(pin.scope, holds)
      .catch((error: unknown) => void causeOf(error));
    if (found) reapUnclaimed(book, found.unclaimed, Date.now());
    this.state.checkAtMs = Date.now() + (found?.intervalMs ?? READING_LIFE_MS);
    this.reading = undefined;
  }

  async serve(): Promise<Hold[]> {
    if (this.state.recovering && this.waiting().length > 0) await this.recover();
    if (this.state.recovering) return [];
    const granted = this.readingServes() ? this.grant() : [];
    if (this.waiting().length === 0 || (this.readingServes() && !this.released)) return granted;
    await this.read();
    return [...granted, ...this.grant()];
  }

  answer(id: string): LedgerAnswer {
    const hold = this.state.book.holds.find((candidate) => candidate.id === id);
    if (!hold) return { outcome: 'released' };
    if (hold.granted) return { outcome: 'granted' };
    if (this.unreadable) return { outcome: 'unreadable', cause: this.unreadable };
    return { outcome: 'waiting', shortages: this.shortages.get(id) ?? [] };
  }

  describe(): string {
    const reserved = describeAmounts(grantedAmounts(this.state.book.holds)) || 'nothing';
    return `- **Reserved:** ${reserved}\n- **Waiting:** ${this.waiting().length}`;
  }

  private waiting(): Hold[] {
    return this.state.book.holds.filter(({ granted }) => !granted);
  }

  private wanted(): Amounts {
    return this.waiting().reduce((total: Amounts, { amounts }) => addAmounts(total, amounts), {});
  }

  private covers(usage: Usage): boolean {
    return entriesOf(this.wanted()).every(([dimension]) => dimension in usage);
  }

  private readingServes(): boolean {
    const { reading } = this;
    return reading !== undefined && Date.now() - reading.begunAtMs < READING_LIFE_MS && this.covers(reading.usage);
  }

  private grant(): Hold[] {
    if (!this.reading) return [];
    const { granted, shortages } = serve(this.state.book, this.reading.usage);
    this.shortages = shortages;
    return granted;
  }

  private async read(): Promise<void> {
    const { book, pin } = this.state;
    try {
      // Holds that arrive meanwhile may need a service that was not asked.
      do {
        const [begunAtMs, spent] = [Date.now(), book.spent];
        const dimensions = entriesOf(this.wanted()).map(([dimension]) => dimension);
        const holders = book.holds.filter(({ granted }) => granted).map(({ holder }) => holder);
        this.released = false;
        const request = { pin, dimensions, holders, reserved: grantedAmounts(book.holds) };
        this.reading = {
          begunAtMs,
          usage: await quickly("Read the cloud's usage", (steps) => steps.readUsage(request)),
        };
        settle(book, spent);
      } while (!this.covers(this.reading.usage));
      this.unreadable = undefined;
    } catch (error) {
      this.reading = undefined;
      this.unreadable = causeOf(error);
    }
  }
}
