// A permit is a host's place among the hosts that one Ironic works on at once. It is a hold in that Ironic's ledger.
// The ledger also counts nodes that are in transition without a permit, so a permit can be released at any time after
// Ironic has answered the request that it was for.
import { uuid4 } from '@temporalio/workflow';
import type { Shortage } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import { acquireHold, releaseHold } from '../ledger/holds.js';
import type { HostContext } from './state.js';

/** Longer than the last request of a terminated host can be on its way. */
const GRACE_MS = 45_000;

export async function acquirePermit(host: HostContext): Promise<void> {
  const { problem } = host.progress;
  const lastFailure = problem?.reason === 'NoFreeSlot' ? undefined : problem;
  const explainWait = ([shortage]: readonly Shortage[]): Cause => {
    // The last failure stays in view through the next attempt.
    if (shortage && lastFailure) return lastFailure;
    return { reason: 'NoFreeSlot', message: `Waiting for a turn: Ironic works on ${shortage?.limit} hosts at once.` };
  };
  await acquireHold(host, { id: uuid4(), owner: host.ref, amounts: { hosts: 1 }, graceMs: GRACE_MS }, explainWait);
}

export async function releasePermit(host: HostContext): Promise<void> {
  const { hold } = host.reservation;
  if (!hold) return;
  await host.retries.keepingFailedCall(() => releaseHold(host, hold.id));
  host.progress.clearProblem('NoFreeSlot');
}
