import assert from 'node:assert/strict';
import type { OrphanReport } from '../../client/index.js';
import { stampToMetadata } from '../../protocol/stamp.js';
import { startMuster } from '../support/muster.js';
import { serverNames } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

const summary = ({ orphans }: OrphanReport) =>
  orphans.map(({ kind, owner, deleted }) => `${kind} of ${owner}${deleted ? ', deleted' : ''}`).sort();

describe('orphans', () => {
  it('lists and deletes only what is ours and has no open owner, and says what it could not delete', async () => {
    const t = await startMuster();
    const parts = { networks: ['lab-net'], bootVolume: { sizeGb: 1 }, floatingIp: { network: 'public' } };
    const theirs = stampToMetadata({ installation: 'another', server: 'theirs', attempt: 'a' });
    const [web, locked] = await Promise.all([
      applyUntilReady(t, serverSpec('web', parts)),
      applyUntilReady(t, serverSpec('locked')),
      applyUntilReady(t, serverSpec('owned')),
      applyUntilReady(t, poolSpec('ci', 1)),
      t.cloud.createServer('stranger'),
      t.cloud.createServer('theirs', { metadata: theirs }),
    ]);
    assert.deepEqual(summary(await t.muster.orphans('test')), []);

    await t.cloud.serverAction(locked.serverId!, { lock: null });
    // Paused, the pool does not give its member a new workflow, and is still its owner.
    await t.muster.pause('pool/ci');
    await t.until('server/ci-0', ({ paused }) => paused);
    for (const name of ['web', 'locked', 'ci-0']) await t.temporal.workflow.getHandle(`server/${name}`).terminate();
    t.cloud.proxy.resetLog();

    const listed = await t.muster.orphans('test');
    assert.deepEqual(summary(listed), [
      'address of server/web',
      'server of server/locked',
      'server of server/web',
      'volume of server/web',
    ]);
    assert.ok(listed.orphans.some(({ id }) => id === web.serverId));
    assert.deepEqual(t.cloud.proxy.writes(), []);

    const { code, stdout } = await t.cli(['orphans', 'test', '--delete', '--json']);
    assert.deepEqual(summary(JSON.parse(stdout)), [
      'address of server/web, deleted',
      'server of server/locked',
      'server of server/web, deleted',
      'volume of server/web, deleted',
    ]);
    assert.match(stdout, /is locked/);
    assert.equal(code, 1);
    assert.deepEqual(await serverNames(t), ['ci-0', 'locked', 'owned', 'stranger', 'theirs']);
    assert.deepEqual([await t.cloud.volumes(), await t.cloud.floatingIps(), await t.cloud.ports()], [[], [], []]);

    await t.cloud.serverAction(locked.serverId!, { unlock: null });
    await t.temporal.workflow.getHandle('pool/ci').terminate();
    const { metadata } = await t.cloud.server(locked.serverId!);
    await t.cloud.createServer('copy', { metadata });
    assert.deepEqual(summary(await t.muster.orphans('test', { delete: true })), [
      'server of pool/ci, deleted',
      'server of server/locked',
      'server of server/locked, deleted',
    ]);
    assert.deepEqual(await serverNames(t), ['copy', 'owned', 'stranger', 'theirs']);
  });
});
