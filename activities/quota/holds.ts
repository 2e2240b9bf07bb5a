// Holders keep their holds in their memos, where a ledger can check its own records.
import type { Client } from '@temporalio/client';
import type { Hold } from '../../protocol/ledger.js';
import { SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import type { ActivityContext } from '../context.js';
import { attributeIs, describeRun, listRuns, OPEN } from '../temporal/runs.js';

/** The holds that a new ledger starts with. `intervalMs` is the worker's audit interval. */
export async function findHolds(
  { client, options }: ActivityContext,
  scope: string,
): Promise<{ holds: Hold[]; intervalMs: number }> {
  return { holds: await listHoldsInMemos(client, scope), intervalMs: options.auditIntervalMs };
}

/** `unclaimed` has the ids of the holds whose holder has closed, or no longer has the hold in its memo. */
export async function findOrphanedHolds(
  { client, options }: ActivityContext,
  scope: string,
  holds: Pick<Hold, 'id' | 'holder'>[],
): Promise<{ unclaimed: string[]; intervalMs: number }> {
  // The list may fail, as it only saves describing each holder.
  const listed = new Set((await listHoldsInMemos(client, scope).catch(() => [])).map(({ id }) => id));
  const checks = holds.map(async ({ id, holder }) => {
    if (listed.has(id)) return [];
    const run = await describeRun(client, holder);
    return run?.state === 'open' && run.memo.hold?.id === id ? [] : [id];
  });
  return { unclaimed: (await Promise.all(checks)).flat(), intervalMs: options.auditIntervalMs };
}

async function listHoldsInMemos(client: Client, scope: string): Promise<Hold[]> {
  const busy = await listRuns(client, attributeIs('scope', scope), OPEN, `${SEARCH_ATTRIBUTES.phase.name} != 'Ready'`);
  return busy.flatMap(({ memo }) => memo.hold ?? []);
}
