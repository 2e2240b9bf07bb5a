import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import {
  afterAudits,
  assertNothingRemains,
  eventsOf,
  provision,
  readyServer,
  remove,
  SERVER_DELETE,
  untilProblem,
} from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { listRuns } from '../support/temporal-runs.js';

const MAX_EVENTS_TO_READY = 45;
/** Past this, Temporal suggests continuing as new. Size is far cheaper to reach than a count of events. */
const LONG_HISTORY_BYTES = 4 * 1024 * 1024;

const summaryOf = (event) => event.userMetadata?.summary && JSON.parse(Buffer.from(event.userMetadata.summary.data));

/** Resume changes nothing in a server that is not paused, but each one is recorded with its argument. */
async function lengthenHistory(workflow) {
  const padding = 'x'.repeat(200_000);
  while ((await workflow.describe()).historySize <= LONG_HISTORY_BYTES) await workflow.signal('resume', padding);
}

describe("a server's history", () => {
  it('is short, stands still while idle, and can be searched and read without JSON', async () => {
    const t = await startMuster();
    // A step that a starved machine makes slow takes more events, so it is the best of several runs that counts.
    const length = await eventually(async () => {
      await provision(t, serverSpec('web'));
      const { length } = await eventsOf(t, 'server/web');
      if (length <= MAX_EVENTS_TO_READY) return length;
      await remove(t, 'web');
      assert.fail(`${length} events`);
    });
    await afterAudits(t, 3);
    assert.equal((await eventsOf(t, 'server/web')).length, length);

    await t.muster.apply(serverSpec('bad', { flavor: 'unschedulable' }, { backoff: { initial: '1h' } }));
    await untilProblem(t, 'bad', 'BuildFailed', 'Backoff');
    const searches = {
      "MusterPhase = 'Ready'": ['server/web'],
      "MusterPhase = 'Backoff' AND MusterReason = 'BuildFailed'": ['server/bad'],
      "MusterKind = 'Server' AND MusterCloud = 'test' AND MusterPool IS NULL": ['server/bad', 'server/web'],
    };
    for (const [query, wanted] of Object.entries(searches)) {
      // A run that was too long, and was deleted above, is still listed among the closed ones.
      const running = `${query} AND ExecutionStatus = 'Running'`;
      const find = async () => (await listRuns(t.temporal, running)).map(({ workflowId }) => workflowId).sort();
      await eventually(async () => (assert.deepEqual(await find(), wanted), true));
    }

    const summaries = [];
    for (const { workflowId, runId } of await listRuns(t.temporal)) {
      const steps = (await eventsOf(t, workflowId, runId)).filter(
        (event) =>
          event.activityTaskScheduledEventAttributes ??
          event.timerStartedEventAttributes ??
          event.markerRecordedEventAttributes?.markerName === 'core_local_activity',
      );
      for (const event of steps) assert.ok(summaryOf(event), `event ${event.eventId} of ${workflowId} has no summary`);
      summaries.push(...steps.map(summaryOf));
    }
    assert.match(summaries.join('\n'), /Reserve cores 1[^]*Create the server[^]*Back off .+ after BuildFailed/);
  });

  it('continues as new in the middle of an attempt and of an undo, and loses nothing', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const workflow = t.temporal.workflow.getHandle('server/web');
    const create = proxy.on(SERVER_CREATE, fault.hold('after'));
    await t.muster.apply(serverSpec('web', { image: 'late' }));
    await untilProblem(t, 'web', 'ImageNotFound');
    await t.cloud.addImage('late');
    await eventually(() => create.held === 1);
    const first = await workflow.describe();
    await lengthenHistory(workflow);
    create.release();

    const { id } = await readyServer(t, 'web');
    const second = await workflow.describe();
    assert.notEqual(second.runId, first.runId);
    assert.deepEqual([proxy.creates().length, await t.reserved()], [1, {}]);
    // A ledger or an audit that looks before the new run's first task must find its hold.
    const [{ workflowExecutionStartedEventAttributes: started }] = await eventsOf(t, 'server/web');
    assert.ok(started.memo.fields.hold && started.searchAttributes.indexedFields.MusterScope);

    const undo = proxy.on(SERVER_DELETE, fault.hold('before'));
    await workflow.cancel();
    await eventually(() => undo.held === 1);
    await lengthenHistory(workflow);
    undo.release();
    await remove(t, 'web');
    assert.notEqual((await workflow.describe()).runId, second.runId);
    await assertNothingRemains(t);
    const { story } = await t.muster.explain('server/web');
    assert.match(
      story.map(({ text }) => text).join('\n'),
      RegExp(`Failure 1[^]*Created server ${id}[^]*Deleted server ${id}`),
    );
  });
});
