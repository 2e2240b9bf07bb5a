import { memberRef } from '../../model/ref.js';
import type { ActivityContext } from '../context.js';
import { describeRun, listMemberRuns, OPEN } from '../temporal/runs.js';

/** Up to this many members are described one by one, which is never stale and needs no index. */
const FEW = 20;

/** The slots that were asked about and are not open members. */
export type ClosedMembers = Record<'ended' | 'terminated' | 'standalone', number[]>;

interface CensusRequest {
  pool: string;
  slots: number[];
  suspects: number[];
  scope?: string;
  /** Slots that may hold a server although their last workflow has ended. They are never given as `ended`. */
  lost?: number[];
}

export interface CensusActivities {
  checkMemberWorkflows(request: CensusRequest): Promise<ClosedMembers>;
}

export function censusActivities({ client }: ActivityContext): CensusActivities {
  return {
    async checkMemberWorkflows({ pool, slots, suspects, scope, lost = [] }) {
      const open = slots.length > FEW ? await listMemberRuns(client, pool, OPEN).catch(() => []) : [];
      const listed = new Set(open.map(({ ref }) => ref));
      const census: ClosedMembers = { ended: [], terminated: [], standalone: [] };
      const doubtful = slots.filter((slot) => suspects.includes(slot) || !listed.has(memberRef(pool, slot)));
      const checks = doubtful.map(async (slot) => {
        const run = await describeRun(client, memberRef(pool, slot));
        if (run?.state !== 'open') census[run?.state ?? 'terminated'].push(slot);
        else if (run.pool !== pool || (scope && run.scope !== scope)) census.standalone.push(slot);
      });
      await Promise.all(checks);
      return { ...census, ended: census.ended.filter((slot) => !lost.includes(slot)) };
    },
  };
}
