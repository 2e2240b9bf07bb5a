import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { WorkflowHandle } from '@temporalio/client';
import { applyUpdate, retrySignal, specQuery } from '../../protocol/messages.js';
import { failuresOf, replay } from '../replay/replay.js';
import { writeHistories } from '../replay/store.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { startMuster } from '../support/muster.js';
import { LONG, serverNames } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

/** Signals until the last two tasks have each handled a signal and sent no command. */
async function endWithQuietTasks(handle: WorkflowHandle) {
  const quietTask = [
    'workflowExecutionSignaled',
    'workflowTaskScheduled',
    'workflowTaskStarted',
    'workflowTaskCompleted',
  ];
  const endsWith = async (kinds: string[]) => {
    const last = (await handle.fetchHistory()).events!.slice(-kinds.length);
    return kinds.every((kind, index) => last[index][`${kind}EventAttributes`]);
  };
  await eventually(async () => {
    await handle.signal(retrySignal);
    // A query is answered after the task that is due.
    await handle.query(specQuery);
    return endsWith([...quietTask, ...quietTask]);
  });
}

async function replayFailures(handle: WorkflowHandle) {
  const folder = await mkdtemp(join(tmpdir(), 'muster-histories-'));
  closeAfterTest({ close: () => rm(folder, { recursive: true }) });
  const run = { workflowId: handle.workflowId, history: await handle.fetchHistory() };
  await writeHistories(join(folder, 'run.json.gz'), [run]);
  const [outcomes] = await replay(folder);
  assert.equal(outcomes.length, 1);
  return failuresOf(outcomes);
}

describe('an update that a new worker takes first', () => {
  it('leaves a history that replays, although the tasks before it sent no command', async () => {
    // An audit's query would load the pool before the update does.
    const t = await startMuster({ processes: true, workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('web', 1));
    const pool = t.temporal.workflow.getHandle('pool/web');

    for (const replicas of [2, 3]) {
      const spec = { ...(await pool.query(specQuery)), replicas };
      await endWithQuietTasks(pool);
      await t.worker.stop();
      await Promise.all([pool.executeUpdate(applyUpdate, { args: [{ spec }] }), t.startWorker()]);
      await t.muster.wait('pool/web', LONG);
      assert.deepEqual(await replayFailures(pool), []);
    }
    assert.deepEqual(await serverNames(t), ['web-0', 'web-1', 'web-2']);
  });
});
