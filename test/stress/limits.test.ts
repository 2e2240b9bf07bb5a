// Lists and texts that outgrow one of Temporal's limits, or one of Muster's own.
import assert from 'node:assert/strict';
import { ledgerQuery, transactUpdate } from '../../protocol/ledger.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, idsByName, slotNames, untilMembersReady } from '../support/pools.js';
import { BUNDLE, patchedBuild } from '../support/private-build.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { describeRun, openRuns } from '../support/temporal-runs.js';

describe('limits', () => {
  it('a large pool has longer for a workflow task, for as long as it is large', async () => {
    const build = await patchedBuild({ file: BUNDLE, find: /LARGE_POOL = \w+/g, replace: 'LARGE_POOL = 1' });
    const t = await startMuster({ workerOptions: { build } });
    const secondsInNextRun = async (replicas) => {
      await t.muster.apply(poolSpec('ci', replicas));
      await untilMembersReady(t, 'pool/ci', replicas);
      const { runId } = await describeRun(t.temporal, 'pool/ci');
      await t.muster.refresh('pool/ci');
      await eventually(async () => (await describeRun(t.temporal, 'pool/ci')).runId !== runId);
      return Number(
        (await describeRun(t.temporal, 'pool/ci')).raw.executionConfig!.defaultWorkflowTaskTimeout!.seconds,
      );
    };
    assert.deepEqual([await secondsInNextRun(2), await secondsInNextRun(1)], [60, 10]);
  });

  it('a large pool deletes its members in waves, and a member that is held up takes no place in one', async () => {
    const build = await patchedBuild({ file: BUNDLE, find: /MAX_DELETING = \w+/g, replace: 'MAX_DELETING = 2' });
    const t = await startMuster({ workerOptions: { build } });
    await applyUntilReady(t, poolSpec('ci', 6));
    const ids = await idsByName(t);
    const locked = [ids['ci-0'], ids['ci-1']];
    for (const id of locked) await t.cloud.serverAction(id, { lock: null });

    await t.muster.delete('pool/ci');
    await eventually(async () => (await t.cloud.servers()).length === locked.length);
    const { events } = await t.temporal.workflow.getHandle('pool/ci').fetchHistory();
    const tasks = events!
      .flatMap((event) => event.signalExternalWorkflowExecutionInitiatedEventAttributes ?? [])
      .map((order) => Number(order.workflowTaskCompletedEventId));
    const largestWave = Math.max(...tasks.map((task) => tasks.filter((each) => each === task).length));
    assert.equal(largestWave, 2);

    for (const id of locked) await t.cloud.serverAction(id, { unlock: null });
    await t.muster.retry('pool/ci');
    await t.muster.wait('pool/ci', { for: 'deleted' });
    await t.cloud.assertEmpty();
  });

  it('a pool that has left 6,000 registrations behind still scales, counts them all, and ends', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 1));
    const report = (fields) =>
      t.temporal.workflow.getHandle('pool/ci').signal('memberReport', { slot: 9, template: '', ...fields });
    const note = `It still failed at policy.drainTimeout: ${'<html>502</html>'.repeat(20)}`;
    // A pool that ran between two of these reports would miss the workflow of slot 9, and start one that also reports.
    await t.worker.stop();
    for (let round = 0; round < 6; round++) {
      const kept = Array.from({ length: 1000 }, (_, n) => ({
        kind: 'webhook',
        id: `${round}-${n}`,
        name: 'ci-9',
        note,
      }));
      await report({ state: 'leaving' });
      await report({ state: 'gone', kept });
    }

    await t.startWorker({ inProcess: true });
    await t.muster.scale('pool/ci', 2);
    await untilMembersReady(t, 'pool/ci', 2);
    await t.muster.delete('pool/ci');
    const { kept, keptUnlisted } = await t.temporal.workflow.getHandle('pool/ci').result();
    assert.equal(kept.length + keptUnlisted, 6000);
    assert.ok(t.logs().some((line) => line.includes('"5-999"')));
    await t.cloud.assertEmpty();
  });

  it('a fault of 3 MB is shown in part, and its server is rolled back', async () => {
    const t = await startMuster();
    t.cloud.simulator!.failNextBuilds(1, `No valid host. ${'trace '.repeat(500_000)}`);
    await t.muster.apply(serverSpec('web', {}, { maxAttempts: 1 }));
    const { problem } = await t.until('server/web', 'Failed');
    assert.match(problem!.fault!, /^No valid host\. .{1900,2000}…$/);
    await t.cloud.assertEmpty();
  });

  it('a ledger grants more holds in one round than Temporal lets it signal at once', async () => {
    // Temporal's default is 2,000, which would only take longer.
    const t = await startMuster({ ownTemporal: { 'limit.numPendingSignals.error': 520 }, quota: { cores: 1 } });
    await applyUntilReady(t, serverSpec('web'));
    const { workflowId } = (await openRuns(t.temporal)).find((run) => run.type === 'keepLedger')!;
    const ledger = t.temporal.workflow.getHandle(workflowId);
    const { pin } = (await describeRun(t.temporal, 'server/web')).memo!;
    const hold = (id) => ({ id, holder: `server/${id}`, owner: 'pool/ci', amounts: { cores: 1 }, graceMs: 3_600_000 });
    await ledger.executeUpdate(transactUpdate, {
      args: [{ pin, reserve: slotNames('ci', 540).map(hold), release: [] }],
    });

    await t.cloud.setQuota({ cores: 1000 });
    await eventually(async () => {
      const events = (await ledger.fetchHistory()).events!;
      return events.filter((it) => it.signalExternalWorkflowExecutionInitiatedEventAttributes).length === 540;
    });
    assert.equal((await ledger.query(ledgerQuery)).reserved.cores, 540);
  });

  it("paused members do not use up an audit's nudges", async () => {
    const build = await patchedBuild({
      file: 'activities/audit/find-drift.js',
      find: /MAX_NUDGES = 500/g,
      replace: 'MAX_NUDGES = 2',
    });
    const t = await startMuster({ processes: true, workerOptions: { build } });
    // One on each side of the members, in whatever order Temporal lists them.
    await applyUntilReady(t, serverSpec('before'));
    await applyUntilReady(t, poolSpec('ci', 3));
    await applyUntilReady(t, serverSpec('after'));
    await t.muster.pause('pool/ci');
    const ids = await idsByName(t);
    for (const name of slotNames('ci', 3)) {
      await t.until(`server/${name}`, ({ paused }) => paused);
      await t.cloud.serverAction(ids[name], { 'os-stop': null });
      await eventually(async () => (await t.cloud.server(ids[name])).status === 'SHUTOFF');
    }

    for (const name of ['before', 'after']) {
      await t.cloud.setServerState(ids[name], 'error');
      await untilProblem(t, `server/${name}`, 'ServerError');
      await t.muster.delete(`server/${name}`);
      await t.until(`server/${name}`, 'Deleted');
    }
    await deleteToNothing(t, 'pool/ci');
  });
});
