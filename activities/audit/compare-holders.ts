// The audit of leases that users' workflows hold. Temporal cancels such a lease when its holder ends, but only while the
// lease is the holder's child, and a lease that was started again is not.
import type { Client } from '@temporalio/client';
import { describeRun, type Run } from '../temporal/runs.js';
import { fromRandomStart, type AddressedNudge } from './findings.js';

/** Later rounds look at the remaining leases. */
const MAX_DESCRIBED = 500;

/** Nudges each open lease whose holder is no longer open. */
export async function compareHolders(client: Client, open: Run[]): Promise<AddressedNudge[]> {
  const held = open.flatMap(({ ref, memo: { lease } }) => (lease?.holder ? { ref, holder: lease.holder } : []));
  const nudges = fromRandomStart(held)
    .slice(0, MAX_DESCRIBED)
    .map(async ({ ref, holder }) => ((await describeRun(client, holder))?.state === 'open' ? [] : { ref, nudge: {} }));
  return (await Promise.all(nudges)).flat();
}
