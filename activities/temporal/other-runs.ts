// A resource's earlier runs, which only Temporal's index can list. The index may lag, and allows ten calls a second.
import { activityInfo } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { quoted } from '../../protocol/search-attributes.js';
import { Batcher, type LastBatch } from '../support/batcher.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { memoize } from '../support/memoize.js';
import { pollUntil } from '../support/poll-until.js';
import { describeRun, listRuns, type Run } from './runs.js';

const REFS_PER_LIST = 100;
const BETWEEN_LISTS_MS = 250;
/** A longer lag is shown as a problem. */
const LAG_WAIT_MS = 5000;

interface RunQuery {
  ref: string;
  condition?: string;
}

const listsOf = memoize((client: Client) => {
  async function list(queries: RunQuery[]): Promise<Run[]> {
    const runs: Run[] = [];
    for (let from = 0; from < queries.length; from += REFS_PER_LIST) {
      const some = queries.slice(from, from + REFS_PER_LIST);
      const clauses = [...new Set(some.map(({ condition }) => condition))].map((condition) => {
        const refs = some.filter((query) => query.condition === condition).map(({ ref }) => quoted(ref));
        return `(WorkflowId IN (${refs.join(', ')})${condition ? ` AND ${condition}` : ''})`;
      });
      runs.push(...(await listRuns(client, `(${clauses.join(' OR ')})`)));
    }
    return runs;
  }
  return new Batcher(list, (_queries, last: LastBatch) => last.endedAtMs + BETWEEN_LISTS_MS);
});

/**
 * The runs of a resource, except the run that called this activity. `condition` must admit open runs. An index that
 * lacks the caller may lack its predecessor too, so this waits until the caller is listed.
 */
export async function listOtherRuns(client: Client, ref: string, condition?: string): Promise<Run[]> {
  const caller = activityInfo().workflowExecution;
  const listed = await pollUntil(activityNow() + LAG_WAIT_MS, async () => {
    const runs = (await listsOf(client).add({ ref, condition })).filter((run) => run.ref === ref);
    return caller?.workflowId !== ref || runs.some(({ runId }) => runId === caller.runId) ? runs : undefined;
  });
  if (!listed) {
    const message = `Temporal's lists lag, and do not show ${ref} yet. They may hide an earlier run of it too.`;
    throw new Failure('VisibilityUnavailable', message);
  }
  const others = listed.filter(({ runId }) => runId !== caller?.runId);
  // A run that is listed as open may have closed since.
  return Promise.all(
    others.map(async (run) => (run.closedAtMs === undefined && (await describeRun(client, ref, run.runId))) || run),
  );
}
