// A holder's side of the ledger.
import { setHandler } from '@temporalio/workflow';
import { describeAmounts, exceedsWholeLimit, type Shortage } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import { holdGrantedSignal, type Hold } from '../../protocol/ledger.js';
import type { ResourceContext } from '../runtime/resource.js';

/** The ledger signals when there is room. Asking again only matters if the ledger was terminated meanwhile. */
const ASK_AGAIN_MS = 60_000;

/** Returns once the hold is granted, and shows Waiting meanwhile. The hold stays in the memo until `releaseHold`. */
export async function acquireHold<S extends Spec, Data extends object>(
  resource: ResourceContext<S, Data>,
  wanted: Pick<Hold, 'id' | 'owner' | 'amounts' | 'graceMs' | 'need' | 'group'>,
  explainWait: (shortages: readonly Shortage[]) => Cause = quotaCause,
): Promise<void> {
  const { progress, reservation } = resource;
  const hold = reservation.open({ ...wanted, holder: resource.ref, granted: false });
  setHandler(holdGrantedSignal, (id) => void (hold.granted ||= id === hold.id), { description: 'From the ledger' });
  let hasWaited = false;
  while (!hold.granted) {
    const summary = `Reserve ${describeAmounts(hold.amounts)}`;
    const answer = await resource.call(summary, (activities) => activities.reserveQuota(resource.pin, hold), 'local');
    if (answer.outcome === 'granted') hold.granted = true;
    // The ledger took the holder for lost, and will never grant that id again.
    else if (answer.outcome === 'released') hold.id += '+';
    // The ledger has retried its reading already. More retries in the activity would keep the status from being read.
    else if (answer.outcome === 'unreadable') await resource.waitToRetry({ ...answer.cause, repeat: 'call' });
    else {
      const cause = explainWait(answer.shortages);
      if (!hasWaited) progress.addEvent(cause.message);
      hasWaited = true;
      reservation.setShortages(answer.shortages);
      progress.setPhase('Waiting', cause);
      await resource.waitUntil(() => hold.granted, { untilMs: Date.now() + ASK_AGAIN_MS, summary: 'Wait for room' });
    }
  }
  if (reservation.limitedBy) progress.clearProblem(explainWait([]).reason);
  reservation.setShortages(undefined);
  progress.setPhase('Provisioning');
}

/** Harmless to repeat. With no hold left, the release still tells the ledger that there may be room. */
export async function releaseHold<S extends Spec, Data extends object>(
  resource: ResourceContext<S, Data>,
  id: string,
): Promise<void> {
  const holdId = resource.reservation.hold?.id ?? id;
  await resource.uninterruptible(() =>
    resource.call('Release the reservation', (activities) => activities.releaseQuota(resource.pin, holdId), 'local'),
  );
  resource.reservation.close();
}

function quotaCause(shortages: readonly Shortage[]): Cause {
  const lines = shortages.map((shortage) => {
    const { dimension, needed, limit, used, reserved } = shortage;
    return exceedsWholeLimit(shortage)
      ? `${dimension} (needs ${needed}, but the whole limit is ${limit})`
      : `${dimension} (needs ${needed}; ${used} used and ${reserved} reserved of ${limit})`;
  });
  const cause: Cause = { reason: 'QuotaExceeded', message: `Waiting for quota, limited by ${lines.join(', ')}.` };
  if (!shortages.some(exceedsWholeLimit)) return cause;
  return {
    ...cause,
    remedy: 'Raise the quota, or apply a spec that needs less. Deleting other things will not make room.',
  };
}
