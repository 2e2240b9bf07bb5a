import { protectionRefusal } from '../model/protection.js';
import { poolRef } from '../model/ref.js';
import { forceDeleteSignal } from '../protocol/lease.js';
import { abandonSignal, deleteSignal } from '../protocol/messages.js';
import { asker } from './asker.js';
import { sendSignal } from './change.js';
import { hasCode, MusterError } from './errors.js';
import type { Target } from './refs.js';
import { findRun, listingIn, recordedStatus } from './status.js';
import type { Temporal } from './temporal.js';

export async function deleteResource(
  temporal: Temporal,
  target: Target,
  { keep, force }: { keep: boolean; force: boolean },
): Promise<void> {
  const refusal = await objectToDelete(temporal, target);
  if (refusal) throw new MusterError('Refused', refusal, '');
  try {
    const signal = keep ? abandonSignal : force ? forceDeleteSignal : deleteSignal;
    await sendSignal(temporal, target, signal, { ...asker(), sentAtMs: Date.now() });
  } catch (error) {
    if (!hasCode(error, 'Deleted')) throw error;
  }
}

/** The workflow refuses too, but a signal has no answer. A member hears of a new protection a moment after its pool. */
export async function objectToDelete(temporal: Temporal, target: Target): Promise<string | undefined> {
  const run = await findRun(temporal, target.ref);
  if (!run || run.closeTime) return undefined;
  const { protected: isProtected, deleting, pool } = recordedStatus(target, run);
  const poolRun = pool ? await findRun(temporal, poolRef(pool)) : undefined;
  const poolIsProtected = poolRun && !poolRun.closeTime && listingIn(poolRun)?.protected;
  return (isProtected || poolIsProtected) && !deleting ? protectionRefusal(target.ref, 'a delete', pool) : undefined;
}
