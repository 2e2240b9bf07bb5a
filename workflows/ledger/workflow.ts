import {
  allHandlersFinished,
  condition,
  continueAsNew,
  patched,
  setCurrentDetails,
  setHandler,
} from '@temporalio/workflow';
import { holdGrantedSignal, ledgerQuery, transactUpdate, type Hold } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import { historyIsLong, openCarried, STATE_VERSION } from '../runtime/history.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';
import { addHolds, emptyBook, releaseHolds } from './book.js';
import { Ledger, type LedgerState } from './ledger.js';

/** An empty ledger ends after this long. The next hold starts a new ledger. */
const IDLE_MS = 10 * 60_000;
/** Temporal fails a workflow task that would leave more than 2,000 signals pending. */
const SIGNALS_AT_ONCE = 500;

/** One for each project and region, and one for each Ironic: free = limit − used − reserved. */
export async function keepLedger(pin: Pin, carried?: LedgerState): Promise<void> {
  const ledger = new Ledger(
    carried ? openCarried(carried) : { version: STATE_VERSION, pin, book: emptyBook(), checkAtMs: 0 },
  );
  const { state } = ledger;
  const { book } = state;
  /** How many updates have come, and how many of them a round of `serve` has covered. */
  let [asked, answered] = [0, 0];
  /** Holds whose holders will hear through an update, and so need no signal. */
  const asking = new Set<string>();

  setHandler(ledgerQuery, () => ledger.summarize(), {
    description: 'The holds, granted and waiting',
  });
  setHandler(
    transactUpdate,
    async (batch) => {
      releaseHolds(book, batch.release);
      if (batch.release.length > 0) ledger.released = true;
      addHolds(book, batch.reserve);
      const turn = ++asked;
      if (batch.reserve.length === 0) return {};
      state.pin = batch.pin;
      for (const { id } of batch.reserve) asking.add(id);
      await condition(() => answered >= turn);
      for (const { id } of batch.reserve) asking.delete(id);
      return Object.fromEntries(batch.reserve.map(({ id }) => [id, ledger.answer(id)]));
    },
    { description: "One worker's reservations and releases" },
  );

  if (!carried) await ledger.recover();

  for (;;) {
    const serving = asked;
    if (book.holds.length > 0 && Date.now() >= state.checkAtMs) await ledger.releaseOrphanedHolds();
    const granted = await ledger.serve();
    const unaware = granted.filter(({ id }) => !asking.has(id));
    answered = serving;
    await tellHolders(unaware);
    setCurrentDetails(ledger.describe());

    const due = (): boolean => asked > answered;
    if (historyIsLong()) {
      await condition(() => due() || allHandlersFinished());
      if (allHandlersFinished()) return continueAsNew<typeof keepLedger>(state.pin, state);
    } else if (book.holds.length > 0) {
      await condition(due, Math.max(1, state.checkAtMs - Date.now()), {
        summary: 'Look for room and for lost holders',
      });
    } else if (!(await condition(due, IDLE_MS, { summary: 'End if nothing is asked' })) && !due()) {
      return;
    }
  }
}

/** A holder that has ended hears nothing; its hold is later released as orphaned. */
async function tellHolders(granted: Hold[]): Promise<void> {
  const size = granted.length > SIGNALS_AT_ONCE && patched('grant-in-batches') ? SIGNALS_AT_ONCE : granted.length;
  for (let from = 0; from < granted.length; from += size) {
    const batch = granted.slice(from, from + size);
    await Promise.all(batch.map(({ holder, id }) => signalIfOpen(holder, holdGrantedSignal, id)));
  }
}
