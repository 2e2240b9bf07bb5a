// What cannot work is said before anything is built, with the key to change.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { ADDRESS_CREATE } from '../support/answers.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, resetQuota, shareMuster, untilProblem } from '../support/suite.js';

const FLOATING = { floatingIp: { network: 'public' } };

describe('a spec that cannot work', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));

  const planOf = async (spec) => (await t.muster.plan(spec)).items[0];

  /** By `plan`, and by the workflow in the same words, without a single write. */
  async function assertRefused(template, reason: string, message: RegExp, remedy: RegExp) {
    const spec = serverSpec('refused', template);
    const { ok, items } = await t.muster.plan(spec);
    const { problem } = items[0];
    assert.deepEqual([ok, problem?.reason], [false, reason]);
    assert.match(problem!.message, message);
    assert.match(problem!.remedy, remedy);
    await t.muster.apply(spec);
    assert.equal((await untilProblem(t, 'server/refused', reason)).problem.remedy, problem!.remedy);
    await deleteToNothing(t, 'server/refused');
    assert.deepEqual(t.cloud.proxy.writes(), []);
  }

  async function assertWarned(template, warning: RegExp) {
    const { ok, items } = await t.muster.plan(serverSpec('warned', template));
    assert.deepEqual([ok, items[0].warnings?.length], [true, 1]);
    assert.match(items[0].warnings![0], warning);
  }

  it('security groups on a network with port security off', async () => {
    await t.cloud.addNetwork('open', { port_security_enabled: false });
    const template = { networks: ['lab-net', 'open'], securityGroups: ['default'] };
    await assertRefused(template, 'InvalidRequest', /"open" has port security off/, /server\.securityGroups/);
    assert.equal((await planOf(serverSpec('plain', { networks: ['open'] }))).problem, undefined);
  });

  it('a network without a subnet, or without IPv4 for a floating IP', async () => {
    await Promise.all([t.cloud.addNetwork('bare', {}, null), t.cloud.addNetwork('six', {}, 'fd00:9::/64')]);
    await assertRefused(
      { networks: ['bare'], bootVolume: { sizeGb: 1 } },
      'InvalidRequest',
      /no subnet/,
      /server\.networks/,
    );
    await assertRefused(
      { networks: ['six'], ...FLOATING },
      'InvalidRequest',
      /"six" has no IPv4/,
      /server\.floatingIp/,
    );
    const inward = { networks: ['lab-net'], floatingIp: { network: 'lab-net' } };
    await assertRefused(inward, 'NetworkNotFound', /is not external/, /server\.floatingIp\.network/);
  });

  it('an image that unpacks to more than the disk', async () => {
    await t.cloud.addSparseImage('big', 30);
    const { resolved } = await planOf(serverSpec('sized', { image: 'big', flavor: { cores: 1 } }));
    assert.equal(resolved.find(({ key }) => key === 'flavor')?.name, 'large');
    await assertRefused({ image: 'big', flavor: 'medium' }, 'InvalidRequest', /needs 30 GB.* has 20/, /server\.flavor/);
    await assertRefused(
      { image: 'big', bootVolume: { sizeGb: 10 } },
      'InvalidRequest',
      /needs 30 GB.* has 10/,
      /bootVolume\.sizeGb/,
    );
    assert.equal((await planOf(serverSpec('fits', { image: 'big', bootVolume: { sizeGb: 30 } }))).problem, undefined);
  });

  it('an unknown volume type', async () => {
    const template = { bootVolume: { sizeGb: 1, type: 'sdd' } };
    await assertRefused(template, 'VolumeTypeNotFound', /"sdd".*offers: __DEFAULT__/, /server\.bootVolume\.type/);
  });

  it("more metadata than the project allows beside Muster's stamp", async () => {
    await t.cloud.setQuota({ metadataItems: 5 });
    await assertRefused({ metadata: { a: '1', b: '2' } }, 'InvalidRequest', /allows a server 5/, /server\.metadata/);
    assert.equal((await planOf(poolSpec('tagged', 1, { metadata: { a: '1' } }))).problem?.reason, 'InvalidRequest');
    await applyUntilReady(t, serverSpec('tagged', { metadata: { a: '1' } }));
    await deleteToNothing(t, 'server/tagged');
    await t.cloud.setQuota({ metadataItems: 128 });
  });

  it('a pool that is larger than its server group may be', async () => {
    await Promise.all([t.cloud.addServerGroup('few'), t.cloud.setQuota({ groupMembers: 2 })]);
    const [first, second] = [
      poolSpec('first', 1, { serverGroup: 'few' }),
      poolSpec('second', 3, { serverGroup: 'few' }),
    ];
    const { ok, items } = await t.muster.plan([first, second]);
    assert.deepEqual([ok, ...items.map(({ fit }) => fit?.fits), items[1].limitedByServerGroup], [false, 1, 1, 'few']);
    const { stdout } = await t.cli(['plan', '-f', '-'], { input: JSON.stringify(second) });
    assert.match(stdout, /2 of 3 fit, limited by the size of server group few/);

    await t.muster.apply({ ...second, policy: { maxInFlight: 1 } });
    assert.match((await untilProblem(t, 'pool/second', 'QuotaExceeded')).problem.remedy, /server\.serverGroup/);
    assert.equal((await planOf(second)).fit?.fits, 2);
    await deleteToNothing(t, 'pool/second');
  });

  for (const spec of [
    serverSpec('exposed', { networks: ['public'] }),
    poolSpec('exposed', 1, { networks: ['public'] }),
  ]) {
    it(`a ${spec.kind} on an external network that is not shared stops after one failure`, async () => {
      await assertWarned(spec.server, /"public" .* is external and not shared.*server\.floatingIp/);
      await t.muster.apply(spec);
      for (const tries of [1, 2]) {
        const { problem } = await t.until(
          refOf(spec),
          ({ phase, failures }) => phase === 'Blocked' && failures.Forbidden === tries,
        );
        assert.deepEqual([problem?.nextAttemptAt, t.cloud.proxy.creates().length], [undefined, tries]);
        assert.match(problem!.remedy, /server\.floatingIp/);
        assert.match(problem!.fault!, /Failed to allocate the network/);
        if (tries === 1) await t.muster.retry(refOf(spec));
      }
      await applyUntilReady(t, { ...spec, server: { ...spec.server, networks: [] } });
      await deleteToNothing(t, refOf(spec));
    });
  }

  it('a flavor without a disk, and no boot volume', async () => {
    const flavor = await t.cloud.addDisklessFlavor();
    await assertWarned({ flavor }, /no disk.*server\.bootVolume/);
    assert.equal((await planOf({ ...serverSpec('admins', { flavor }), cloud: 'admin' })).warnings, undefined);
    await t.muster.apply(serverSpec('diskless', { flavor }));
    const { problem } = await t.until('server/diskless', 'Blocked');
    assert.equal(problem?.reason, 'Forbidden');
    assert.match(problem!.remedy, /server\.bootVolume/);
    await applyUntilReady(t, serverSpec('diskless', { flavor, bootVolume: { sizeGb: 1 } }));
    await deleteToNothing(t, 'server/diskless');
  });

  it('security groups without a network', () => assertWarned({ securityGroups: ['default'] }, /has no effect/));

  it('a limit of 0 for cores and RAM, as unified limits give for none, is left to Nova', async () => {
    await resetQuota(t, {});
    const unified = fault.transform<{ limits: { absolute: object } }>(({ limits }) => {
      Object.assign(limits.absolute, { maxTotalCores: 0, maxTotalRAMSize: 0, maxTotalInstances: 10 });
    });
    t.cloud.proxy.on({ service: 'compute', path: '/limits' }, unified);
    await assertWarned({}, /limit of 0 for cores and ramMb/);
    assert.deepEqual((await planOf(poolSpec('many', 11))).fit, { wanted: 11, fits: 10, limitedBy: ['instances'] });
    await t.muster.apply(serverSpec('unlimited'));
    await t.until('server/unlimited', 'Ready');
    await deleteToNothing(t, 'server/unlimited');
  });

  it('a limit of 0 that is real is refused by Nova, as quota', async () => {
    await resetQuota(t, { cores: 0 });
    await t.muster.apply(serverSpec('frozen'));
    assert.match((await untilProblem(t, 'server/frozen', 'QuotaExceeded')).problem.fault!, /Quota exceeded for cores/);
    await deleteToNothing(t, 'server/frozen');
    await resetQuota(t, { cores: 100 });
  });

  it('a floating IP that is refused counts towards maxAttempts, on one server', async () => {
    await t.cloud.addNetwork('cellar');
    await t.muster.apply(serverSpec('limited', { networks: ['cellar'], ...FLOATING }, { maxAttempts: 3 }));
    await t.until('server/limited', 'Failed');
    assert.deepEqual([t.cloud.proxy.creates().length, t.cloud.proxy.count(ADDRESS_CREATE)], [1, 3]);
    await deleteToNothing(t, 'server/limited');
  });

  // Last, as its router's port stays.
  it('a floating IP on a network without a router costs no server, and comes once there is one', async () => {
    const { subnetId } = await t.cloud.addNetwork('island');
    const template = { networks: ['island'], ...FLOATING };
    await assertWarned(template, /No router joins network "island" to "public"/);
    await t.muster.apply(serverSpec('cut-off', template));
    const { problem, serverId } = await t.until(
      'server/cut-off',
      ({ phase, failures }) => phase === 'Blocked' && failures.AddressFailed! >= 2,
    );
    assert.match(problem!.remedy, /with a router/);
    assert.deepEqual(await t.reserved(), {});

    await t.cloud.addRouter(subnetId);
    assert.equal((await planOf(serverSpec('warned', template))).warnings, undefined);
    const ready = await t.until('server/cut-off', 'Ready');
    const [floatingIp, ...others] = await t.cloud.floatingIps();
    assert.deepEqual(
      [ready.serverId, ready.addresses?.at(-1)?.address, others],
      [serverId, floatingIp.floating_ip_address, []],
    );
    assert.equal(t.cloud.proxy.creates().length, 1);
    assert.ok(t.cloud.proxy.count(ADDRESS_CREATE) > 2);
  });
});
