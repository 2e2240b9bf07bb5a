// Checks that the members which a pool believes to be running have open workflows.
import { memberRef } from '../../model/ref.js';
import type { ActivityContext } from '../context.js';
import { describeRun, listMemberRuns, OPEN } from '../temporal/runs.js';

/** Up to this many members are described one by one, which is never stale and does not need Temporal's index. */
const MAX_DESCRIBED_WITHOUT_LIST = 20;

/**
 * The slots that were asked about and have no open member. `standalone`: the slot's workflow is open, but is not this
 * pool's member.
 */
export type MissingMembers = Record<'ended' | 'terminated' | 'standalone', number[]>;

export interface MemberCheck {
  pool: string;
  slots: number[];
  /** Slots to describe even if the index lists them as open. */
  suspects: number[];
  scope?: string;
  /** Slots that may hold a server although their last workflow has ended. They are never reported as `ended`. */
  lost?: number[];
}

export async function checkMemberWorkflows(
  { client }: ActivityContext,
  { pool, slots, suspects, scope, lost = [] }: MemberCheck,
): Promise<MissingMembers> {
  const open =
    slots.length > MAX_DESCRIBED_WITHOUT_LIST ? await listMemberRuns(client, pool, OPEN).catch(() => []) : [];
  const listed = new Set(open.map(({ ref }) => ref));
  const missing: MissingMembers = { ended: [], terminated: [], standalone: [] };
  const doubtful = slots.filter((slot) => suspects.includes(slot) || !listed.has(memberRef(pool, slot)));
  const checks = doubtful.map(async (slot) => {
    const run = await describeRun(client, memberRef(pool, slot));
    if (run?.state !== 'open') missing[run?.state ?? 'terminated'].push(slot);
    else if (run.pool !== pool || (scope && run.scope !== scope)) missing.standalone.push(slot);
  });
  await Promise.all(checks);
  return { ...missing, ended: missing.ended.filter((slot) => !lost.includes(slot)) };
}
