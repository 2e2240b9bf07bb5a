// What a server or a pool learns from its runs that were terminated, and so undid nothing.
import type { Client } from '@temporalio/client';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { listOtherRuns } from '../temporal/other-runs.js';
import { OPEN, TERMINATED, type Run } from '../temporal/runs.js';

/** Includes the runs that are listed as open, as the index may not show their termination yet. */
export function listEarlierRuns(client: Client, ref: string): Promise<Run[]> {
  return listOtherRuns(client, ref, `(${OPEN} OR ${TERMINATED})`);
}

/** The pin of a terminated run of this resource. Makes no call to the cloud. */
export async function findTerminatedRunPin(
  { client }: ActivityContext,
  ref: string,
  cloud: string,
): Promise<Pin | undefined> {
  const runs = await listEarlierRuns(client, ref);
  return runs.find(({ state, memo }) => state === 'terminated' && memo.pin?.cloud === cloud)?.memo.pin;
}

/** Until when a terminated run may have a create in flight. A run can have one only while it holds quota. */
export function createsSettleAtMs({ state, closedAtMs = 0, memo: { hold } }: Run): number {
  return state === 'terminated' && hold?.granted ? closedAtMs + hold.graceMs : 0;
}
