import assert from 'node:assert/strict';
import { editServers, SERVER_READS } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames, untilMembersReady } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { describeRun } from '../support/temporal-runs.js';

describe('a member that is paused', () => {
  it('and whose build then fails does not keep the others from being healed', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 2));
    let shown: object = { status: 'BUILD' };
    const build = t.cloud.proxy.on(
      SERVER_READS,
      editServers((server) => server.name === 'ci-2' && Object.assign(server, shown)),
    );
    await t.muster.scale('pool/ci', 3);
    await t.until('server/ci-2', ({ serverId }) => serverId);
    await t.muster.pause('server/ci-2');
    await t.until('server/ci-2', ({ paused }) => paused);
    shown = { status: 'ERROR', fault: { code: 500, message: 'Injected' } };
    await t.until('pool/ci', ({ replicas }) => replicas?.deleting === 1);
    build.remove();

    const before = await idsByName(t);
    await t.cloud.deleteServer(before['ci-0']);
    await eventually(async () => (await idsByName(t))['ci-0']);
    assert.match((await untilProblem(t, 'pool/ci', 'MemberPaused')).problem.remedy, /muster resume server\/ci-2/);
    assert.equal((await idsByName(t))['ci-2'], before['ci-2']);

    await t.muster.resume('server/ci-2');
    await untilMembersReady(t, 'pool/ci', 3);
    await deleteToNothing(t, 'pool/ci');
  });

  it('while it waits for quota builds nothing until it is resumed', async () => {
    const t = await startMuster({ quota: { instances: 1 } });
    await applyUntilReady(t, poolSpec('ci', 1));
    await t.muster.scale('pool/ci', 2);
    await t.until('server/ci-1', 'Waiting');
    const { runId } = await describeRun(t.temporal, 'server/ci-1');
    await t.muster.pause('server/ci-1');
    await t.cloud.setQuota({ instances: 2 });
    await t.until('pool/ci', ({ problem, phase }) => problem?.reason === 'MemberPaused' || phase === 'Ready');
    await audits(t, 2);
    assert.deepEqual([await serverNames(t), (await describeRun(t.temporal, 'server/ci-1')).runId], [['ci-0'], runId]);

    await t.muster.resume('server/ci-1');
    await untilMembersReady(t, 'pool/ci', 2);
    await deleteToNothing(t, 'pool/ci');
  });
});
