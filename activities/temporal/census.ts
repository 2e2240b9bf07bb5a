import { memberRef } from '../../model/ref.js';
import type { ActivityContext } from '../context.js';
import { describeRun, memberRuns, OPEN } from './workflows.js';

/** The slots that were asked about and are not open members. */
export type Census = Record<'ended' | 'terminated' | 'standalone', number[]>;

export interface CensusActivities {
  takeCensus(request: { pool: string; slots: number[]; suspects: number[] }): Promise<Census>;
}

export function censusActivities({ client }: ActivityContext): CensusActivities {
  return {
    async takeCensus({ pool, slots, suspects }) {
      const listed = new Set((await memberRuns(client, pool, OPEN)).map(({ ref }) => ref));
      const census: Census = { ended: [], terminated: [], standalone: [] };
      const doubtful = slots.filter((slot) => suspects.includes(slot) || !listed.has(memberRef(pool, slot)));
      const checks = doubtful.map(async (slot) => {
        const run = await describeRun(client, memberRef(pool, slot));
        if (run?.state !== 'open') census[run?.state ?? 'terminated'].push(slot);
        else if (run.pool !== pool) census.standalone.push(slot);
      });
      await Promise.all(checks);
      return census;
    },
  };
}
