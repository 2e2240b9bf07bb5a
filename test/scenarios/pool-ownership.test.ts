import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { SERVER_CREATE } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames } from '../support/pools.js';
import { logLines } from '../support/server-checks.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster, untilProblem } from '../support/suite.js';

describe("what is, and is not, a pool's to remove", () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);
  const deleted = (ref: string) => t.muster.delete(ref).then(() => t.muster.wait(ref, { for: 'deleted' }));
  const rename = (id: string, name: string) =>
    t.cloud.session('test').call('compute', 'PUT', `/servers/${id}`, { server: { name } });

  it("leaves somebody's copy of a member, when it is deleted and when it is applied again", async () => {
    await applyUntilReady(t, poolSpec('copied', 1));
    const [{ metadata }] = await t.cloud.servers();
    const copy = await t.cloud.createServer('my-debug', { metadata });
    await deleted('pool/copied');
    await applyUntilReady(t, poolSpec('copied', 1));
    assert.deepEqual(await serverNames(t), ['copied-0', 'my-debug']);
    await deleted('pool/copied');
    assert.deepEqual(await idsByName(t), { 'my-debug': copy.id });
    await t.cloud.deleteServer(copy.id);
  });

  it("plans to build beside somebody's copy of a member, as an apply would", async () => {
    await applyUntilReady(t, poolSpec('planned', 1));
    const [{ metadata }] = await t.cloud.servers();
    const copy = await t.cloud.createServer('my-debug', { metadata });
    await deleted('pool/planned');
    const { items } = await t.muster.plan(poolSpec('planned', 1));
    await t.cloud.deleteServer(copy.id);
    assert.deepEqual([items[0].create, items[0].notes], [1, []]);
  });

  it('picks up a renamed server that a terminated run knew by id', async () => {
    await applyUntilReady(t, poolSpec('renamed', 1));
    const { 'renamed-0': id } = await idsByName(t);
    await rename(id, 'pet');
    const member = t.temporal.workflow.getHandle('server/renamed-0');
    await member.terminate();
    await eventually(async () => (await member.describe()).status.name === 'RUNNING');
    assert.equal((await t.until('server/renamed-0', 'Ready')).serverId, id);
    assert.equal(t.cloud.proxy.creates().length, 1);
    await deleteToNothing(t, 'pool/renamed');
  });

  it('takes the twin of a member that is scaled away before any audit has seen it', async () => {
    await applyUntilReady(t, poolSpec('twinned', 1));
    const [{ name, metadata }] = await t.cloud.servers();
    await t.muster.pause('server/twinned-0');
    await t.until('server/twinned-0', ({ paused }) => paused);
    await t.cloud.createServer(name, { metadata });
    await t.muster.scale('pool/twinned', 0);
    await t.muster.wait('pool/twinned');
    await t.cloud.assertEmpty();
    await deleted('pool/twinned');
  });

  it('takes the twin of a create that lands when the pool is already being deleted', async () => {
    const hold = t.cloud.proxy.on(SERVER_CREATE, {
      name: 'hold, then forward twice',
      run: ({ released, forward }) => released().then(forward).then(forward),
    });
    await t.muster.apply(poolSpec('late', 1));
    await eventually(() => hold.held === 1);
    await t.muster.delete('pool/late');
    await t.until('server/late-0', 'Deleting');
    hold.release();
    await t.muster.wait('pool/late', { for: 'deleted' });
    assert.equal(t.cloud.proxy.creates()[0].forwarded, 2);
    await t.cloud.assertEmpty();
  });

  it('does not let go of a member whose stamp cannot be taken off, and logs its trouble', async () => {
    await applyUntilReady(t, poolSpec('kept', 1));
    const { 'kept-0': id } = await idsByName(t);
    await t.cloud.setServerState(id, 'error');
    await untilProblem(t, 'server/kept-0', 'ServerError');
    await eventually(() => logLines(t, 'kept-0').some(({ reason }) => reason === 'ServerError'));
    await t.muster.delete('server/kept-0', { keep: true });
    await t.until('pool/kept', ({ phase, problem }) => phase === 'Blocked' && /twin/.test(problem!.message));

    await t.cloud.setServerState(id, 'active');
    await eventually(() => t.cloud.proxy.creates().length === 2);
    await t.until('pool/kept', 'Ready');
    await deleted('pool/kept');
    assert.deepEqual(await idsByName(t), { 'kept-0': id });
    await t.cloud.deleteServer(id);
  });

  it('keeps a member paused through other orders, and rests while it is paused with a terminated one', async () => {
    await applyUntilReady(t, poolSpec('paused', 2));
    await t.muster.pause('server/paused-0');
    await t.until('server/paused-0', ({ paused }) => paused);
    await t.muster.apply(poolSpec('paused', 2, {}, { settle: '77s' }));
    const member = t.temporal.workflow.getHandle('server/paused-0');
    await eventually(async () => (await member.query('spec')).policy.settle === '77s');
    assert.ok((await t.status('server/paused-0')).paused);

    await t.muster.pause('pool/paused');
    await t.until('server/paused-1', ({ paused }) => paused);
    await t.temporal.workflow.getHandle('server/paused-1').terminate();
    const notes = async () =>
      (await t.muster.explain('pool/paused')).story.filter(({ text }) => /terminated/.test(text));
    await eventually(async () => (await notes()).length > 0);
    await audits(t, 4);
    assert.equal((await notes()).length, 1);
    await deleteToNothing(t, 'pool/paused');
  });

  it('leaves its address to a server that has lost its stamp', async () => {
    const spec = serverSpec('taken', { networks: ['lab-net'], floatingIp: { network: 'public' } });
    const { serverId } = await applyUntilReady(t, spec);
    await t.cloud.session('test').remove('compute', `/servers/${serverId}/metadata/muster:installation`);
    const { kept } = await deleted('server/taken');
    assert.deepEqual(kept?.map(({ kind }) => kind).sort(), ['address', 'server']);
    assert.deepEqual([await serverNames(t), (await t.cloud.floatingIps()).length], [['taken'], 1]);
  });
});
