// A host's place among those that one Ironic works on at once. The ledger also counts nodes that are in transition
// without a slot, so one can be given back at any time after the request that it covered has been answered.
import { uuid4 } from '@temporalio/workflow';
import type { Shortage } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import { acquireHold, releaseHold } from '../ledger/holds.js';
import type { HostRun } from './state.js';

/** Longer than the last request of a terminated host can be on its way. */
const GRACE_MS = 45_000;

export async function takeSlot(run: HostRun): Promise<void> {
  const { problem } = run.state;
  const failure = problem?.reason === 'NoFreeSlot' ? undefined : problem;
  const explain = ([shortage]: readonly Shortage[]): Cause => {
    // The last failure stays in view through the next try.
    if (shortage && failure) return failure;
    return { reason: 'NoFreeSlot', message: `Waiting for a turn: Ironic works on ${shortage?.limit} hosts at once.` };
  };
  await acquireHold(run, { id: uuid4(), owner: run.ref, amounts: { hosts: 1 }, graceMs: GRACE_MS }, explain);
}

export async function giveBackSlot(run: HostRun): Promise<void> {
  if (!run.state.hold) return;
  // A release that works says nothing about a call to Ironic that does not.
  const { obstacle } = run;
  await releaseHold(run, run.state.hold.id);
  run.obstacle ??= obstacle;
  run.withdraw('NoFreeSlot');
}
