import { patched, setCurrentDetails } from '@temporalio/workflow';
import { addAmounts, describeAmounts, entriesOf, type Amounts, type Usage } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import type { Hold, LedgerAnswer, LedgerSummary } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import { activities, localThenRegular } from '../runtime/activities.js';
import { causeOf } from '../runtime/failures.js';
import { retryUntilDone } from '../runtime/retry-until-done.js';
import {
  addHolds,
  clearSpent,
  heldUpLeaseHolds,
  releaseOrphaned,
  reservedAmounts,
  serve,
  type Book,
  type Round,
} from './book.js';

/** Others use the project too, so nothing is granted on a reading of the usage that is older than this. */
const READING_LIFE_MS = 5000;

export interface LedgerState {
  version: number;
  /** Names the credentials of the holder that asked last. */
  pin: Pin;
  book: Book;
  /** When to look for orphaned holds, and to read the usage again. */
  checkAtMs: number;
  /** The holders could not be listed yet, so nothing is granted. */
  recovering?: boolean;
}

/** The book, with what it takes to read the cloud's usage and the holders' memos. */
export class Ledger {
  /** Something was released since the last reading, so there may be more room than the reading shows. */
  released = false;
  private reading?: { usage: Usage; begunAtMs: number };
  private unreadable?: Cause;
  private shortages: Round['shortages'] = new Map();

  constructor(readonly state: LedgerState) {}

  /** A ledger that starts empty may follow a terminated ledger, so it gets the holds back from the holders' memos. */
  recover(): Promise<void> {
    return retryUntilDone(
      async (lastFailure) => {
        if (lastFailure && patched('recover-when-asked')) {
          // The waiting holders show the failure, and their backoff decides when the recovery is tried again.
          [this.state.recovering, this.unreadable] = [true, lastFailure];
          return;
        }
        const { holds, intervalMs } = await localThenRegular('Get the holds back', (activities) =>
          activities.findHolds(this.state.pin.scope),
        );
        addHolds(this.state.book, holds);
        this.state.checkAtMs = Date.now() + intervalMs;
        this.state.recovering = this.unreadable = undefined;
      },
      ({ reason }) => setCurrentDetails(`Cannot list the holders yet: ${reason}`),
    );
  }

  async releaseOrphanedHolds(): Promise<void> {
    const { book, pin } = this.state;
    const holds = book.holds.map(({ id, holder }) => ({ id, holder }));
    const found = await activities('Look for lost holders')
      .findOrphanedHolds(pin.scope, holds)
      .catch((error: unknown) => void causeOf(error));
    if (found) releaseOrphaned(book, found.unclaimed, Date.now());
    this.state.checkAtMs = Date.now() + (found?.intervalMs ?? READING_LIFE_MS);
    this.reading = undefined;
  }

  async serve(): Promise<Hold[]> {
    if (this.state.recovering && this.waiting().length > 0) await this.recover();
    if (this.state.recovering) return [];
    const granted = this.readingIsUsable() ? this.grant() : [];
    if (this.waiting().length === 0 || (this.readingIsUsable() && !this.released)) return granted;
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

  summarize(): LedgerSummary {
    const { book } = this.state;
    const wantedByLeases = heldUpLeaseHolds(book, this.shortages).length || undefined;
    return { reserved: reservedAmounts(book), holds: book.holds, wantedByLeases };
  }

  describe(): string {
    const reserved = describeAmounts(reservedAmounts(this.state.book)) || 'nothing';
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

  private readingIsUsable(): boolean {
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
        const request = { pin, dimensions, holders, reserved: reservedAmounts(book) };
        this.reading = {
          begunAtMs,
          usage: await localThenRegular("Read the cloud's usage", (activities) => activities.readUsage(request)),
        };
        clearSpent(book, spent);
      } while (!this.covers(this.reading.usage));
      this.unreadable = undefined;
    } catch (error) {
      this.reading = undefined;
      this.unreadable = causeOf(error);
    }
  }
}
