// What others change in the cloud is shown, and nothing is destroyed for it unasked.
import assert from 'node:assert/strict';
import { neutronRefusal, refusal } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, SERVER_DELETE, untilMembersReady } from '../support/pools.js';
import { poolSpec, serverSpec, WITH_PARTS } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster, untilProblem } from '../support/suite.js';

describe('changes behind the back of Muster', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);

  const images = async () => (await t.cloud.servers()).map(({ image }) => (image as { id: string }).id);
  const untilStatus = (id: string, status: string) =>
    eventually(async () => {
      const server = await t.cloud.server(id);
      return server.status === status && !server['OS-EXT-STS:task_state'];
    });
  const untilDrift = async (ref: string, keys: string) =>
    (await t.until(ref, ({ drift = [] }) => drift.map(({ key }) => key).join() === keys)).drift;

  it('show as drift in get and plan: a rebuild, a resize, a security group and metadata', async () => {
    const [other, groupId] = await Promise.all([t.cloud.addImage('other'), t.cloud.addSecurityGroup('http')]);
    const spec = serverSpec('web', {
      networks: ['lab-net'],
      securityGroups: ['default', groupId],
      metadata: { team: 'a' },
    });
    const id = (await applyUntilReady(t, spec)).serverId!;
    t.cloud.proxy.resetLog();
    const act = (action: object) => t.cloud.session('test').call('compute', 'POST', `/servers/${id}/action`, action);

    await act({ removeSecurityGroup: { name: 'http' } });
    assert.deepEqual(await untilDrift('server/web', 'securityGroups'), [
      { key: 'securityGroups', wanted: `default, ${groupId}`, found: 'default' },
    ]);
    await act({ addSecurityGroup: { name: 'http' } });
    await untilDrift('server/web', '');

    await t.cloud
      .session('test')
      .call('compute', 'POST', `/servers/${id}/metadata`, { metadata: { team: 'b\u001b[2J', theirs: 'x' } });
    await act({ resize: { flavorRef: 'small' } });
    await untilStatus(id, 'VERIFY_RESIZE');
    await act({ confirmResize: null });
    await untilStatus(id, 'ACTIVE');
    await act({ rebuild: { imageRef: other } });
    await untilStatus(id, 'ACTIVE');
    const drift = await untilDrift('server/web', 'image,flavor,metadata.team');
    assert.deepEqual(drift?.slice(0, 2), [
      { key: 'image', wanted: 'lab-image', found: other },
      { key: 'flavor', wanted: 'tiny', found: 'small' },
    ]);

    const printed = await Promise.all([
      t.cli(['get', 'server/web']),
      t.cli(['plan', '-f', '-'], { input: JSON.stringify(spec) }),
    ]);
    for (const { stdout } of printed) {
      assert.match(stdout, /Drift.* flavor is small, but the spec has tiny/);
      assert.ok(!stdout.includes('no change') && !stdout.includes('\u001b'), stdout);
    }
    assert.deepEqual(await t.muster.apply(spec, { replace: true }), [{ ref: 'server/web', outcome: 'unchanged' }]);
    await audits(t, 2);
    assert.deepEqual([(await t.status('server/web')).phase, t.cloud.proxy.writes()], ['Ready', []]);
    await deleteToNothing(t, 'server/web');
  });

  it("count in a pool's status, and its plan names the member", async () => {
    const spec = poolSpec('ci', 2, { tags: ['runner'] });
    await applyUntilReady(t, spec);
    await t.cloud.session('test').call('compute', 'PUT', `/servers/${(await idsByName(t))['ci-1']}/tags`, { tags: [] });
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Ready' && replicas?.drifted === 1);
    assert.deepEqual((await t.muster.plan(spec)).items[0].drift, [
      { ref: 'server/ci-1', key: 'tags', wanted: 'runner', found: 'none' },
    ]);
    await deleteToNothing(t, 'pool/ci');
  });

  it('cost a steady pool one list of each kind for an audit, and no read of a member', async () => {
    const template = {
      ...WITH_PARTS,
      bootVolume: { sizeGb: 1, type: '__DEFAULT__' },
      securityGroups: ['default'],
      availabilityZone: 'nova',
    };
    await applyUntilReady(t, poolSpec('steady', 2, template));
    await audits(t, 3);
    t.cloud.proxy.resetLog();
    await audits(t, 4);
    const paths = t.cloud.proxy.requests().map(({ path }) => path);
    assert.deepEqual([...new Set(paths)].sort(), ['/floatingips', '/images', '/servers/detail', '/volumes/detail']);
    assert.ok(paths.length <= 4 * (paths.filter((path) => path === '/servers/detail').length + 1), paths.join());
    assert.equal((await t.status('pool/steady')).replicas?.drifted, undefined);
    await deleteToNothing(t, 'pool/steady');
  });

  it("make members outdated when their image's name is pointed at a new image, and --replace rolls them", async () => {
    const old = await t.cloud.addImage('runner');
    const spec = poolSpec('ci', 2, { image: 'runner' });
    await applyUntilReady(t, spec);
    const fresh = await t.cloud.repointImage('runner', old);
    await t.muster.scale('pool/ci', 3);
    await untilMembersReady(t, 'pool/ci', 3);
    assert.deepEqual((await images()).sort(), [old, old, fresh].sort());
    assert.equal((await t.status('pool/ci')).replicas?.outdated, 2);

    const wanted = { ...spec, replicas: 3 };
    assert.match((await t.muster.plan(wanted)).items[0].notes.join(), /2 built from an earlier image/);
    assert.equal((await t.muster.plan(wanted, { replace: true })).items[0].replace, 2);
    assert.equal((await t.muster.apply(wanted, { replace: true }))[0].outcome, 'updated');
    await t.muster.wait('pool/ci');
    assert.deepEqual([await images(), t.cloud.proxy.creates().length], [[fresh, fresh, fresh], 5]);

    await t.cloud.repointImage('runner', fresh);
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 3);
    await audits(t, 2);
    assert.equal(t.cloud.proxy.creates().length, 5);
    await deleteToNothing(t, 'pool/ci');
  });

  it('do not widen a rollout to an image that came after its --replace', async () => {
    const first = await t.cloud.addImage('nightly');
    const spec = poolSpec('ci', 2, { image: 'nightly' });
    await applyUntilReady(t, spec);
    await t.muster.lease('job', { pool: 'ci' });
    const second = await t.cloud.repointImage('nightly', first);
    await t.muster.apply(spec, { replace: true });
    await untilProblem(t, 'pool/ci', 'MemberLeased');

    const third = await t.cloud.repointImage('nightly', second);
    await t.until('pool/ci', ({ replicas }) => replicas?.outdated === 2);
    await t.muster.release('lease/job');
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Ready' && replicas?.leased === 0);
    assert.deepEqual([(await images()).sort(), t.cloud.proxy.creates().length], [[second, third].sort(), 4]);
    await deleteToNothing(t, 'pool/ci');
  });

  it("take a kept member off its pool's list once it is removed by hand", async () => {
    await applyUntilReady(t, poolSpec('ci', 1, WITH_PARTS));
    const { serverId } = await t.status('server/ci-0');
    const [{ id: addressId }] = await t.cloud.floatingIps();
    await t.muster.delete('server/ci-0', { keep: true });
    const untilKept = (kinds: string) =>
      t.until(
        'pool/ci',
        ({ kept = [] }) =>
          kept
            .map(({ kind }) => kind)
            .sort()
            .join() === kinds,
      );
    await untilKept('address,server,volume');
    await t.cloud.deleteServer(serverId!);
    await untilKept('address');
    await t.cloud.session('test').remove('network', `/floatingips/${addressId}`);
    await untilKept('');
    await deleteToNothing(t, 'pool/ci');
  });
});

describe('between audits', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));

  for (const spec of [serverSpec('web', { image: 'of-server' }), poolSpec('web', 1, { image: 'of-pool' })]) {
    it(`--replace builds a ${spec.kind} from the image that the name stands for now, and only once`, async () => {
      const old = await t.cloud.addImage(spec.server.image);
      const { ref } = await applyUntilReady(t, spec);
      const fresh = await t.cloud.repointImage(spec.server.image, old);
      assert.equal((await t.muster.apply(spec))[0].outcome, 'unchanged');
      assert.equal((await t.muster.plan(spec, { replace: true })).items[0].replace, 1);
      const glanceIsDown = t.cloud.proxy.on({ service: 'image' }, fault.answer(503));
      await assert.rejects(t.muster.apply(spec, { replace: true }), /Glance did not say whether its image is new/);
      glanceIsDown.remove();
      for (const outcome of ['updated', 'unchanged']) {
        assert.equal((await t.muster.apply(spec, { replace: true }))[0].outcome, outcome);
        await t.muster.wait(ref);
        assert.deepEqual(
          (await t.cloud.servers()).map(({ image }) => (image as { id: string }).id),
          [fresh],
        );
      }
      assert.equal(t.cloud.proxy.creates().length, 2);
      await deleteToNothing(t, ref);
    });
  }

  it("a pool's delete lists only what is still there", async () => {
    await applyUntilReady(t, poolSpec('ci', 2));
    const before = await idsByName(t);
    for (const name of ['ci-0', 'ci-1']) await t.muster.delete(`server/${name}`, { keep: true });
    await t.until('pool/ci', ({ kept }) => kept?.length === 2);
    await t.cloud.deleteServer(before['ci-0']);
    await t.muster.delete('pool/ci');
    const { kept } = await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.deepEqual(
      kept?.map(({ id }) => id),
      [before['ci-1']],
    );
    await t.cloud.deleteServer(before['ci-1']);
  });

  const deletes = {
    server: [SERVER_DELETE, refusal(404, 'itemNotFound', 'Instance could not be found.')],
    'floating IP': [
      { service: 'network', method: 'DELETE' },
      neutronRefusal(404, 'FloatingIPNotFound', 'It could not be found.'),
    ],
  } as const;
  for (const [what, [request, notFound]] of Object.entries(deletes)) {
    it(`a delete of a ${what} that is answered 404, while it stays, is shown and sent again`, async () => {
      await applyUntilReady(t, serverSpec('sticky', { networks: ['lab-net'], floatingIp: { network: 'public' } }));
      t.cloud.proxy.on(request, notFound);
      await t.muster.delete('server/sticky');
      assert.match(
        (await untilProblem(t, 'server/sticky', 'DeleteStuck')).problem.message,
        new RegExp(`404 to the delete of ${what}`),
      );
      await eventually(() => t.cloud.proxy.count(request) >= 2);
      t.cloud.proxy.clear();
      await deleteToNothing(t, 'server/sticky');
    });
  }
});
