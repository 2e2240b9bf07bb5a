// Security groups, metadata and tags change on the running servers.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import type { PoolSpec, ServerSpec } from '../../model/spec.js';
import type { Settings } from '../../protocol/in-place.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, LONG, SERVER_DELETE } from '../support/pools.js';
import { assertSettings } from '../support/settings.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster, untilProblem } from '../support/suite.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

const NET = { networks: ['lab-net'] };
const ONE = { securityGroups: ['ssh'], metadata: { team: 'a', 'old key': 'x' }, tags: ['blue', 'old'] };
const TWO = { securityGroups: ['http', 'ssh'], metadata: { team: 'b' }, tags: ['blue', 'new'] };
const THREE = { securityGroups: ['http'], metadata: { tier: 'web' }, tags: ['green'] };
const METADATA_WRITE = { service: 'compute', method: 'POST', path: /\/metadata$/ } as const;

describe('a change of settings', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { workerOptions: { ...AUDITED.workerOptions, env: NO_PROXY } });
  before(() => Promise.all(['ssh', 'http', 'theirs'].map((name) => t.cloud.addSecurityGroup(name))));

  const terminate = (ref: string) => t.temporal.workflow.getHandle(ref).terminate();
  const untilStatus = (id: string, status: string) =>
    eventually(async () => {
      const server = await t.cloud.server(id);
      return server.status === status && !server['OS-EXT-STS:task_state'];
    });

  /** The change must have been made by the time that the wait ends. */
  async function change(spec: ServerSpec | PoolSpec) {
    const before = await idsByName(t);
    await t.muster.apply(spec);
    const { drift, replicas } = await t.muster.wait(refOf(spec), { for: 'ready', ...LONG });
    await assertSettings(t, spec.server);
    assert.deepEqual([drift, replicas?.drifted, replicas?.outdated ?? 0], [undefined, undefined, 0]);
    assert.deepEqual(await idsByName(t), before);
  }

  for (const [what, specWith] of Object.entries({
    'a server with a boot volume': (it: Settings) => serverSpec('db', { ...NET, bootVolume: { sizeGb: 1 }, ...it }),
    'a pool': (it: Settings) => poolSpec('web', 2, { ...NET, ...it }),
    'a pool with stable ports': (it: Settings) =>
      poolSpec('stable', 1, { networks: [{ network: 'lab-net', stable: true }], ...it }),
  })) {
    it(`adds, changes and removes them on ${what}`, async () => {
      const { ref } = await applyUntilReady(t, specWith({}));
      for (const settings of [ONE, TWO, {}]) {
        const { action, replace, notes, problem } = (await t.muster.plan(specWith(settings))).items[0]!;
        assert.deepEqual([action, replace, notes, problem], ['update', 0, [], undefined]);
        await change(specWith(settings));
      }
      assert.equal((await t.muster.plan(specWith(ONE), { replace: true })).items[0]!.action, 'replace');
      const { action, drift } = (await t.muster.plan(specWith({}))).items[0]!;
      assert.deepEqual([action, drift], ['none', undefined]);
      await deleteToNothing(t, ref);
    });
  }

  it('is made when muster apply returns, and leaves what others have added', async () => {
    const id = (await applyUntilReady(t, serverSpec('shared', { ...NET, ...ONE }))).serverId!;
    const session = t.cloud.session('test');
    await session.call('compute', 'POST', `/servers/${id}/action`, { addSecurityGroup: { name: 'theirs' } });
    await session.call('compute', 'POST', `/servers/${id}/metadata`, { metadata: { theirs: '1' } });
    await session.call('compute', 'PUT', `/servers/${id}/tags`, { tags: [...ONE.tags, 'theirs'] });

    t.cloud.proxy.on(METADATA_WRITE, fault.answer(503), { times: 1 });
    const input = JSON.stringify(serverSpec('shared', { ...NET, ...THREE }));
    const { code, stderr } = await t.cli(['apply', '-f', '-'], { input });
    assert.equal(code, 0, stderr);
    const metadata = { tier: 'web', theirs: '1' };
    await assertSettings(t, { securityGroups: ['http', 'theirs'], metadata, tags: ['green', 'theirs'] });
    await deleteToNothing(t, 'server/shared');
  });

  it('to a group that does not exist shows that, harms nothing, and can be corrected', async () => {
    const specs = (it: Settings) => [serverSpec('typo', { ...NET, ...it }), poolSpec('typos', 1, { ...NET, ...it })];
    await Promise.all(specs(ONE).map((spec) => applyUntilReady(t, spec)));
    const before = await idsByName(t);
    t.cloud.proxy.resetLog();

    for (const spec of specs({ ...TWO, securityGroups: ['htp'] })) {
      assert.equal((await t.muster.plan(spec)).items[0]!.problem?.reason, 'SecurityGroupNotFound');
      await t.muster.apply(spec);
      assert.match((await untilProblem(t, refOf(spec), 'SecurityGroupNotFound')).problem.message, /"htp"/);
    }
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await Promise.all(specs(THREE).map((spec) => applyUntilReady(t, spec)));
    await assertSettings(t, THREE);
    assert.deepEqual(await idsByName(t), before);
    await t.muster.delete('server/typo');
    await t.muster.wait('server/typo', { for: 'deleted' });
    await deleteToNothing(t, 'pool/typos');
  });

  it('waits for a server that is locked or stopped', async () => {
    const spec = (it: Settings) => serverSpec('held', { ...NET, ...it });
    const id = (await applyUntilReady(t, spec(ONE))).serverId!;
    const onlyGroups = { ...TWO, securityGroups: ['http'] };
    for (const settings of [TWO, onlyGroups]) {
      await t.cloud.serverAction(id, { lock: null });
      await t.muster.apply(spec(settings));
      const { problem } = await t.until('server/held', ({ problem }) => problem);
      assert.match(problem!.message, /does not change server .* while it is locked/);
      assert.match(problem!.remedy, /unlock/i);
      await t.cloud.serverAction(id, { unlock: null });
      await t.until('server/held', 'Ready');
      await assertSettings(t, settings);
    }

    await t.cloud.serverAction(id, { 'os-stop': null });
    await untilStatus(id, 'SHUTOFF');
    await untilProblem(t, 'server/held', 'ServerStopped');
    await t.muster.apply(spec(ONE));
    await untilProblem(t, 'server/held', 'ServerStopped');
    await t.cloud.serverAction(id, { 'os-start': null });
    const { serverId, drift } = await t.until('server/held', 'Ready');
    assert.deepEqual([serverId, drift], [id, undefined]);
    await assertSettings(t, ONE);
    await deleteToNothing(t, 'server/held');
  });

  it('during a build, and another during that change, cost no server', async () => {
    for (const spec of [
      (it: Settings) => serverSpec('early', { ...NET, ...it }),
      (it: Settings) => poolSpec('earlies', 1, { ...NET, ...it }),
    ]) {
      t.cloud.proxy.resetLog();
      const create = t.cloud.proxy.on(SERVER_CREATE, fault.hold('after'));
      const write = t.cloud.proxy.on(METADATA_WRITE, fault.hold('after'));
      await t.muster.apply(spec(ONE));
      await eventually(() => create.held);
      await t.muster.apply(spec(TWO));
      create.release();
      await eventually(() => write.held);
      await t.muster.apply(spec(THREE));
      write.release();
      await t.muster.wait(refOf(spec({})), { for: 'ready', ...LONG });
      await assertSettings(t, THREE);
      assert.equal(t.cloud.proxy.creates().length, 1);

      await t.muster.apply(spec(TWO));
      await change(spec(ONE));
      await deleteToNothing(t, refOf(spec({})));
    }
  });

  it('lets no member that has made nothing yet build with the former groups', async () => {
    await t.cloud.setQuota({ instances: 0 });
    await t.muster.apply(poolSpec('late', 1, { ...NET, ...ONE }));
    await t.until('server/late-0', 'Waiting');
    await t.muster.pause('server/late-0');
    await eventually(async () => (await t.status('server/late-0')).phase !== 'Waiting');
    await t.muster.apply(poolSpec('late', 1, { ...NET, ...THREE }));
    await t.cloud.setQuota({ instances: 100 });
    await t.until('pool/late', 'Ready');
    await assertSettings(t, THREE);
    await deleteToNothing(t, 'pool/late');
  });

  it('with --replace rolls a pool, and one without it meanwhile reaches only the new members', async () => {
    const spec = (it: Settings) => poolSpec('rolled', 2, { ...NET, ...it });
    await applyUntilReady(t, spec(ONE));
    const before = Object.values(await idsByName(t));
    const removal = t.cloud.proxy.on({ ...SERVER_DELETE, path: /^\/servers\/[^/]+$/ }, fault.hold('before'));
    await t.muster.apply(spec(TWO), { replace: true });
    await eventually(() => removal.held);
    await t.muster.apply(spec(THREE));
    removal.release();
    await t.muster.wait('pool/rolled', { for: 'ready', ...LONG });

    await assertSettings(t, THREE);
    assert.ok(Object.values(await idsByName(t)).every((id) => !before.includes(id)));
    assert.equal(t.cloud.proxy.creates().length, 4);
    assert.ok(!t.cloud.proxy.requests(METADATA_WRITE).some(({ path }) => before.some((id) => path.includes(id))));
    await deleteToNothing(t, 'pool/rolled');
  });

  it('passes over a member that is outdated in another way, until that is taken back', async () => {
    await applyUntilReady(t, poolSpec('mixed', 1, { ...NET, ...ONE }));
    await applyUntilReady(t, poolSpec('mixed', 1, { ...NET, ...ONE, userData: 'new' }));
    const { replicas } = await applyUntilReady(t, poolSpec('mixed', 1, { ...NET, ...TWO, userData: 'new' }));
    assert.equal(replicas?.outdated, 1);
    await audits(t, 1);
    await assertSettings(t, ONE);

    await change(poolSpec('mixed', 1, { ...NET, ...TWO }));
    await deleteToNothing(t, 'pool/mixed');
  });

  it('with --replace can be taken back while the server drains', async () => {
    const answers = { ready: 200, remove: () => 409 };
    const hook = await startWebhook(answers);
    const spec = (it: Settings) => serverSpec('back', { ...NET, register: hook.plain, ...it }, { drainTimeout: '1h' });
    await applyUntilReady(t, spec(ONE));
    await t.muster.apply(spec(TWO), { replace: true });
    await eventually(() => hook.of('remove').length > 0);
    await change(spec(ONE));
    answers.remove = () => 200;
    await deleteToNothing(t, 'server/back');
  });

  it('is made after the workflows were terminated', async () => {
    await applyUntilReady(t, serverSpec('lost', { ...NET, ...ONE }));
    await terminate('server/lost');
    await change(serverSpec('lost', { ...NET, ...TWO }));
    await deleteToNothing(t, 'server/lost');

    const spec = (it: Settings) => poolSpec('found', 2, { ...NET, ...it });
    await applyUntilReady(t, spec(ONE));
    await terminate('pool/found');
    await terminate('server/found-1');
    await change(spec(TWO));

    const before = Object.values(await idsByName(t));
    await terminate('pool/found');
    await t.muster.apply(spec(THREE), { replace: true });
    await t.muster.wait('pool/found', { for: 'ready', ...LONG });
    assert.ok(Object.values(await idsByName(t)).every((id) => !before.includes(id)));
    await deleteToNothing(t, 'pool/found');
  });
});
