import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

describe('a query that loads a run whose next task is due', () => {
  it("does not make that task run by an earlier task's clock", async () => {
    const t = await startMuster({ processes: true, workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 1 }));
    const pool = t.temporal.workflow.getHandle('pool/ci');
    await t.worker.stop();
    // Without its sticky queue, the query waits in the queue that the next worker polls, ahead of the signal's task.
    await t.temporal.workflowService.resetStickyTaskQueue({
      namespace: t.namespace,
      execution: { workflowId: 'pool/ci' },
    });
    const early = t.temporal.withDeadline(Date.now() + 60_000, () => pool.query('status')).catch(() => undefined);
    await t.muster.list();
    const pausedAfterMs = Date.now();
    await t.muster.pause('pool/ci');
    await t.startWorker();
    await early;

    const paused = await eventually(async () =>
      (await t.muster.explain('pool/ci')).story.find(({ text }) => text === 'Paused.'),
    );
    assert.ok(Date.parse(paused.at) >= pausedAfterMs, `It was paused at ${paused.at}, before it was asked to be.`);
  });
});

describe('a query that loads a run whose task another worker has taken', () => {
  it('does not split the task that follows when that worker dies', async () => {
    const t = await startMuster({ processes: true, workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 1 }));
    const pool = t.temporal.workflow.getHandle('pool/ci');
    const events = async () => (await pool.fetchHistory()).events!;
    const storyOf = async () => (await t.muster.explain('pool/ci')).story;
    const { taskQueue } = (await events()).findLast(
      (event) => event.workflowTaskScheduledEventAttributes,
    )!.workflowTaskScheduledEventAttributes!;
    await t.worker.kill();

    // The test stands in for a worker that hangs: it takes the query and the task from the sticky queue, and answers neither.
    const { workflowService } = t.temporal;
    const patiently = (call) => t.temporal.withDeadline(Date.now() + 60_000, call);
    const take = () => patiently(() => workflowService.pollWorkflowTaskQueue({ namespace: t.namespace, taskQueue }));
    const taken = take();
    const query = patiently(() => pool.query('status'));
    assert.ok((await taken).query);
    await Promise.all([take(), t.muster.pause('pool/ci')]);
    await t.startWorker();
    await query;
    await t.muster.resume('pool/ci');
    await eventually(async () => (await events()).some((event) => event.workflowTaskTimedOutEventAttributes));

    const lived = await eventually(async () => {
      const story = await storyOf();
      return story.some(({ text }) => text === 'Resumed.') && story;
    });
    await t.worker.stop();
    await t.startWorker();
    assert.deepEqual(await storyOf(), lived);
  });
});
