import type { Dimension, Shortage } from '../../model/quota.js';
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

  get fitsAtMost(): number | undefined {
    return this.#state.fitsAtMost;
  }

  /** Records the hold unless there is one already, and gives the recorded hold. */
  open(hold: Hold): Hold {
    return (this.#state.hold ??= hold);
  }

  setShortages(shortages: readonly Shortage[] | undefined): void {
    this.#state.limitedBy = shortages?.map(({ dimension }) => dimension);
    const { group, amounts = {} } = this.hold ?? {};
    const fits = shortages?.map(({ dimension, limit }) => Math.floor((limit ?? Infinity) / (amounts[dimension] ?? 1)));
    this.#state.fitsAtMost = group && fits?.length ? Math.min(...fits) : undefined;
  }

  close(): void {
    this.#state.hold = this.#state.limitedBy = this.#state.fitsAtMost = undefined;
  }
}
