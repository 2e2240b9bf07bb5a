// With MUSTER_TEST_HISTORIES set to a folder, every test leaves its histories there, for `select.ts` to choose from.
import type { Client } from '@temporalio/client';
import { listRuns } from '../support/temporal-runs.js';
import { writeHistories } from './store.js';

const TIMEOUT_MS = 20_000;

export async function harvestHistories(client: Client, folder = process.env.MUSTER_TEST_HISTORIES) {
  if (!folder) return;
  const fetchAll = async () => {
    const runs = [];
    for (const { workflowId, runId } of await listRuns(client)) {
      runs.push({ workflowId, history: await client.workflow.getHandle(workflowId, runId).fetchHistory() });
    }
    return runs;
  };
  // Some tests end with Temporal down.
  const runs = await client.withDeadline(Date.now() + TIMEOUT_MS, fetchAll).catch(() => []);
  if (runs.length > 0) await writeHistories(`${folder}/${client.options.namespace}-${Date.now()}.json.gz`, runs);
}
