// Temporal's lists come from an index that can lag or fail while everything else works.
import assert from 'node:assert/strict';
import { freePort } from '../../common/ports.js';
import { get } from '../operations/support.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames, untilMembersReady } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { FAILING_INDEX, LAGGING_INDEX } from '../support/temporal.js';
import { describeRun, openRuns, terminate } from '../support/temporal-runs.js';

describe("while Temporal's index lags", () => {
  it('a terminated member is picked up as soon as it shows, however late', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, poolSpec('ci', 2));
    const before = await idsByName(t);
    const listedReady = async () =>
      (await openRuns(t.temporal)).filter((run) => run.searchAttributes.MusterPhase?.[0] === 'Ready');
    await eventually(async () => (await listedReady()).length === 3);
    await t.restartTemporal(LAGGING_INDEX);
    await terminate(t.temporal, 'server/ci-1');
    await audits(t, 13);
    assert.equal((await listedReady()).length, 3, 'the index did not lag');

    await t.restartTemporal();
    await eventually(async () => (await describeRun(t.temporal, 'server/ci-1')).status.name === 'RUNNING');
    await t.until('server/ci-1', 'Ready');
    assert.deepEqual(await idsByName(t), before);
  });

  it('a pool grows, and a new server says what it waits for', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, poolSpec('ci', 1));
    await t.restartTemporal(LAGGING_INDEX);
    await Promise.all([t.muster.scale('pool/ci', 3), t.muster.apply(serverSpec('web'))]);
    await untilMembersReady(t, 'pool/ci', 3);
    const { problem } = await t.until('server/web', ({ problem, phase }) => problem ?? phase === 'Ready');
    assert.equal(problem?.reason, 'VisibilityUnavailable', 'it was built although an earlier run may be hidden');

    await t.restartTemporal();
    await t.until('server/web', 'Ready');
    assert.deepEqual([await serverNames(t), t.cloud.proxy.creates().length], [['ci-0', 'ci-1', 'ci-2', 'web'], 4]);
  });
});

describe("while Temporal's index fails", () => {
  it('a pool that has lost a member still pauses and shrinks, and the metrics tell what is down', async () => {
    const port = await freePort();
    const t = await startMuster({ ownTemporal: true, workerOptions: { port } });
    await applyUntilReady(t, poolSpec('ci', 3));
    await t.restartTemporal(FAILING_INDEX);
    await terminate(t.temporal, 'server/ci-0');
    // The order to the terminated member fails, which calls for a census.
    await t.muster.pause('pool/ci');
    await t.until('server/ci-1', ({ paused }) => paused);
    await t.muster.resume('pool/ci');
    await t.until('server/ci-1', ({ paused }) => !paused);
    await t.muster.scale('pool/ci', 2, { remove: ['server/ci-2'] });
    await eventually(async () => (await serverNames(t)).length === 2);

    const { text } = await get(port, '/metrics');
    assert.deepEqual(text.match(/^muster_(temporal|visibility)_up .*$/gm)?.sort(), [
      'muster_temporal_up 1',
      'muster_visibility_up 0',
    ]);
    await t.restartTemporal();
    await untilMembersReady(t, 'pool/ci', 2);
    await deleteToNothing(t, 'pool/ci');
  });

  it('a ledger that cannot recover says so to those who wait', async () => {
    const t = await startMuster({ ownTemporal: true, workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('ci', 1));
    const { workflowId: ledger } = (await openRuns(t.temporal)).find((run) => run.type === 'keepLedger')!;
    await terminate(t.temporal, ledger);
    await t.restartTemporal(FAILING_INDEX);
    await t.muster.scale('pool/ci', 2);
    await untilProblem(t, 'pool/ci', 'VisibilityUnavailable');
    assert.deepEqual(await serverNames(t), ['ci-0']);

    await t.restartTemporal();
    await untilMembersReady(t, 'pool/ci', 2);
    await deleteToNothing(t, 'pool/ci');
  });
});
