import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames, slotNames } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

describe('scaling a pool', () => {
  it('takes the chosen member, then an unready one, then the newest, and leaves a stranger alone', async () => {
    const t = await startMuster();
    const stranger = await t.cloud.createServer('ci-1');
    const own = async () => (await t.cloud.servers()).filter(({ id }) => id !== stranger.id);
    const scaleTo = async (replicas: number, remove?: string[]) => {
      await t.muster.scale('pool/ci', replicas, { remove });
      await t.muster.wait('pool/ci');
      return (await own()).map(({ name }) => name).sort();
    };
    await t.muster.apply(poolSpec('ci', 2));
    await t.muster.wait('pool/ci');

    assert.deepEqual(await scaleTo(4), slotNames('ci', 4));
    await assert.rejects(t.muster.scale('pool/ci', 3, { remove: ['server/ci-9'] }), /not a member/);
    assert.deepEqual(await scaleTo(3, ['server/ci-0']), ['ci-1', 'ci-2', 'ci-3']);
    assert.deepEqual(await scaleTo(4), slotNames('ci', 4));

    await t.cloud.setServerState((await own()).find(({ name }) => name === 'ci-2')!.id, 'error');
    await t.until('pool/ci', 'Degraded');
    assert.deepEqual(await scaleTo(2), ['ci-1', 'ci-3']);
    assert.deepEqual(await scaleTo(0), []);

    await t.muster.delete('pool/ci');
    await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.deepEqual(await idsByName(t), { 'ci-1': stranger.id });
    assert.deepEqual(t.cloud.proxy.requests({ path: new RegExp(stranger.id) }), []);
  });

  it('shares quota between pools in turn, and goes on by itself when room appears', async () => {
    const t = await startMuster({ quota: { instances: 0 } });
    await t.muster.apply([poolSpec('a', 5), poolSpec('b', 5)]);
    for (const ref of ['pool/a', 'pool/b']) await t.until(ref, ({ replicas }) => replicas?.waiting === 5);

    await t.cloud.setQuota({ instances: 6 });
    for (const ref of ['pool/a', 'pool/b']) {
      const { problem } = await t.until(ref, ({ phase, replicas }) => phase === 'Waiting' && replicas?.ready === 3);
      assert.equal(problem?.message, '3 of 5 ready, limited by instances.');
    }

    // The waiting members go first, so no server does.
    await t.muster.scale('pool/a', 3);
    await t.muster.wait('pool/a');
    await t.cloud.setQuota({ instances: 8 });
    await t.muster.wait('pool/b');
    assert.equal((await t.cloud.servers()).length, 8);
    assert.deepEqual(
      t.cloud.proxy.writes().map(({ upstreamStatus }) => upstreamStatus),
      Array(8).fill(202),
    );
  });

  it('pauses with its members, lets the create in flight finish, and starts nothing until resumed', async () => {
    const t = await startMuster();
    const hold = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'), { times: 1 });
    await t.muster.apply(poolSpec('ci', 3, {}, { maxInFlight: 1 }));
    await eventually(() => hold.held === 1);

    await t.muster.pause('pool/ci');
    await t.until('server/ci-0', ({ paused }) => paused);
    hold.release();
    await t.until('server/ci-0', ({ serverId }) => serverId);
    await audits(t, 2);
    assert.deepEqual(await serverNames(t), ['ci-0']);

    await t.muster.resume('pool/ci');
    await t.until('pool/ci', 'Ready');
    assert.equal(t.cloud.proxy.creates().length, 3);
    await t.muster.pause('pool/ci');
    await deleteToNothing(t, 'pool/ci');
  });

  it('names a member that was paused as it was built, and heals the others meanwhile', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 1));
    const { 'ci-0': first } = await idsByName(t);
    const hold = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'), { times: 1 });
    await t.muster.scale('pool/ci', 2);
    await eventually(() => hold.held === 1);
    await t.muster.pause('server/ci-1');
    const { problem } = await t.until('pool/ci', 'Waiting');
    assert.match(`${problem!.reason} ${problem!.remedy}`, /^MemberPaused .*muster resume server\/ci-1/);
    hold.release();

    await t.cloud.deleteServer(first);
    await t.until('server/ci-0', ({ phase, serverId }) => phase === 'Ready' && serverId !== first);
    await t.muster.resume('server/ci-1');
    assert.equal((await t.until('pool/ci', 'Ready')).problem, undefined);
    assert.deepEqual(await serverNames(t), slotNames('ci', 2));
  });

  it('keeps the slot of a stuck delete, and holds up nothing else', async () => {
    const t = await startMuster();
    await t.muster.apply(poolSpec('ci', 2));
    await t.muster.wait('pool/ci');
    const locked = (await idsByName(t))['ci-1'];
    await t.cloud.serverAction(locked, { lock: null });

    await t.muster.scale('pool/ci', 1);
    assert.match((await t.until('pool/ci', 'Blocked')).problem!.message, /ci-1: .* is locked/);
    await t.muster.scale('pool/ci', 3);
    await t.until('pool/ci', ({ replicas }) => replicas?.ready === 2 && replicas.deleting === 1);
    assert.deepEqual(await serverNames(t), slotNames('ci', 3));

    await t.cloud.serverAction(locked, { unlock: null });
    await t.until('pool/ci', 'Ready');
    const { 'ci-1': refilled } = await idsByName(t);
    assert.notEqual(refilled, locked);

    // The way out of a delete that is stuck.
    await t.cloud.serverAction(refilled, { lock: null });
    await t.muster.delete('pool/ci');
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Blocked' && replicas?.deleting === 1);
    await t.muster.delete('pool/ci', { keep: true });
    const { kept } = await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.deepEqual([kept?.map(({ id }) => id), await idsByName(t)], [[refilled], { 'ci-1': refilled }]);
    await t.cloud.serverAction(refilled, { unlock: null });
  });

  it("refuses a clash with a standalone server's name, also one started by hand", async () => {
    const t = await startMuster();
    await t.muster.apply(serverSpec('ci-0'));
    await t.muster.wait('server/ci-0');
    await assert.rejects(t.muster.apply(poolSpec('ci', 1)), /server\/ci-0/);

    const before = await idsByName(t);
    await t.temporal.workflow.start('maintainPool', {
      workflowId: 'pool/ci',
      taskQueue: 'muster-control',
      args: [poolSpec('ci', 1)],
    });
    assert.match((await t.until('pool/ci', 'Blocked')).problem!.message, /server\/ci-0/);
    await t.muster.delete('pool/ci');
    await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.deepEqual(await idsByName(t), before);
  });
});
