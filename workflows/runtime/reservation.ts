import { exceedsWholeLimit, type Dimension, type Shortage } from '../../model/quota.js';
import type { Hold } from '../../protocol/ledger.js';
import type { ReservationState } from './state.js';

/** A resource's record of its hold in the ledger. `ledger/holds.ts` acquires and releases the hold. */
export class Reservation {
  readonly #state: ReservationState;

  constructor(state: ReservationState) {
    this.#state = state;
  }

  get hold(): Hold | undefined {
    return this.#state.hold;
  }

  /** The quotas that the hold is waiting for. */
  get limitedBy(): Dimension[] | undefined {
    return this.#state.limitedBy;
  }

  get oversized(): boolean | undefined {
    return this.#state.oversized;
  }

  /** Records the hold unless there is one already, and gives the recorded hold. */
  open(hold: Hold): Hold {
    return (this.#state.hold ??= hold);
  }

  setShortages(shortages: readonly Shortage[] | undefined): void {
    this.#state.limitedBy = shortages?.map(({ dimension }) => dimension);
    this.#state.oversized = (this.hold?.group && shortages?.some(exceedsWholeLimit)) || undefined;
  }

  close(): void {
    this.#state.hold = this.#state.limitedBy = this.#state.oversized = undefined;
  }
}
