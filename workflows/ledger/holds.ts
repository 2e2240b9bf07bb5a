// A holder's side of the ledger.
import { setHandler } from '@temporalio/workflow';
import { describeAmounts, type Shortage } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import { holdGrantedSignal, type Hold } from '../../protocol/ledger.js';
import type { Lifecycle } from '../lifecycle/lifecycle.js';

/** The ledger signals when there is room. Asking again only matters if it was terminated meanwhile. */
const ASK_AGAIN_MS = 60_000;

export function describeShortages(shortages: readonly Shortage[]): string {
  return shortages
    .map(({ dimension, needed, limit, used, reserved }) =>
      needed > (limit ?? Infinity)
        ? `${dimension} (needs ${needed}, but the whole limit is ${limit})`
        : `${dimension} (needs ${needed}; ${used} used and ${reserved} reserved of ${limit})`,
    )
    .join(', ');
}

const quotaCause = (shortages: readonly Shortage[]): Cause => ({
  reason: 'QuotaExceeded',
  message: `Waiting for quota, limited by ${describeShortages(shortages)}.`,
});

/** Returns once the hold is granted, showing Waiting meanwhile. It stays in `state.hold` until `releaseHold`. */
export async function acquireHold<S extends Spec, Data>(
  run: Lifecycle<S, Data>,
  wanted: Pick<Hold, 'id' | 'owner' | 'amounts' | 'graceMs'>,
  explain: (shortages: readonly Shortage[]) => Cause = quotaCause,
): Promise<void> {
  const hold = (run.state.hold ??= { ...wanted, holder: run.ref, granted: false });
  setHandler(holdGrantedSignal, (id) => void (hold.granted ||= id === hold.id), { description: 'From the ledger' });
  let waitedFor: Cause | undefined;
  while (!hold.granted) {
    const summary = `Reserve ${describeAmounts(hold.amounts)}`;
    const answer = await run.callLocally(summary, (steps) => steps.reserveQuota(run.pin, hold));
    if (answer.outcome === 'granted') hold.granted = true;
    // The ledger took it for lost, and will never grant that id again.
    else if (answer.outcome === 'released') hold.id += '+';
    // The ledger has retried its reading already, and more retries here would keep the status from being read.
    else if (answer.outcome === 'unreadable') await run.overcome({ ...answer.cause, repeat: 'call' });
    else {
      const cause = explain(answer.shortages);
      if (!waitedFor) run.note(cause.message);
      waitedFor = cause;
      run.state.limitedBy = answer.shortages.map(({ dimension }) => dimension);
      run.show('Waiting', cause);
      await run.wait(() => hold.granted, { untilMs: Date.now() + ASK_AGAIN_MS, summary: 'Wait for room' });
    }
  }
  if (run.state.limitedBy) run.withdraw(explain([]).reason);
  run.state.limitedBy = undefined;
  run.show('Provisioning');
}

/** Harmless to repeat. With no hold left, it still tells the ledger that there may be room. */
export async function releaseHold<S extends Spec, Data>(run: Lifecycle<S, Data>, id: string): Promise<void> {
  const holdId = run.state.hold?.id ?? id;
  await run.undo(() => run.callLocally('Release the reservation', (steps) => steps.releaseQuota(run.pin, holdId)));
  run.state.hold = run.state.limitedBy = undefined;
}
