import assert from 'node:assert/strict';
import type { Dimension, PlanItem } from '../../client/index.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Quota } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { deleteToNothing, LONG } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, resetQuota, shareMuster } from '../support/suite.js';

const UNLIMITED = { cores: -1, ramMb: -1, instances: -1, ports: -1, floatingIps: -1, volumes: -1, gigabytes: -1 };
const NETWORKED = { networks: ['lab-net'] };

/** Each limit has room for two, and most for a part of a third. */
const LIMITS: [Dimension & keyof Quota, number, Partial<ServerTemplate>][] = [
  ['cores', 5, { flavor: 'small' }],
  ['ramMb', 1500, {}],
  ['instances', 2, {}],
  ['ports', 2, NETWORKED],
  ['floatingIps', 2, { ...NETWORKED, floatingIp: { network: 'public' } }],
  ['volumes', 2, { bootVolume: { sizeGb: 1 } }],
  ['gigabytes', 8, { bootVolume: { sizeGb: 3 } }],
];

const counts = ({ action, create, replace, delete: remove }: PlanItem) => [action, create, replace, remove];

describe("plan's count of what fits is what apply reaches", () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));

  for (const [dimension, limit, template] of LIMITS) {
    it(`under a limit on ${dimension}`, async () => {
      await resetQuota(t, { ...UNLIMITED, [dimension]: limit });
      // Neutron counts a port twice while it is being made, and would now and then fail the build beside it.
      const spec = poolSpec(dimension.toLowerCase(), 3, template, dimension === 'ports' ? { maxInFlight: 1 } : {});
      const ref = `pool/${spec.name}`;
      const fit = { wanted: 3, fits: 2, limitedBy: [dimension] };
      const before = await t.muster.plan(spec);
      assert.deepEqual([before.ok, before.items[0]?.fit, t.cloud.proxy.writes()], [false, fit, []]);

      await t.muster.apply(spec);
      const waiting = await t.until(ref, ({ phase, replicas }) => phase === 'Waiting' && replicas!.ready >= 2, LONG);
      assert.equal(waiting.problem?.message, `2 of 3 ready, limited by ${dimension}.`);
      assert.deepEqual([(await t.cloud.servers()).length, t.cloud.proxy.creates().length], [2, 2]);
      assert.deepEqual((await t.muster.plan(spec)).items[0]?.fit, fit);
      await deleteToNothing(t, ref);
    });
  }
});

describe('plan', () => {
  it("counts strangers' servers, holds and its own earlier specs, as quota shows them", async () => {
    const t = await startMuster({ quota: { cores: 7 } });
    await t.cloud.createServer('stranger', { flavorRef: 'small' });
    const held = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'));
    await t.muster.apply(serverSpec('held'));
    await eventually(() => held.held === 1);

    const { cloud, waiting, ...lines } = await t.muster.quota('test');
    assert.deepEqual([cloud, waiting, lines.cores], ['test', 0, { limit: 7, used: 2, reserved: 1 }]);
    assert.deepEqual(Object.keys(lines).sort(), Object.keys(UNLIMITED).sort());

    const specs = [poolSpec('first', 3), poolSpec('second', 3), serverSpec('third')];
    const input = JSON.stringify(specs);
    const { code, stdout } = await t.cli(['plan', '-f', '-'], { input });
    assert.equal(code, 1);
    assert.deepEqual(stdout.match(/\d of \d fit.*/g), [
      '3 of 3 fit',
      '1 of 3 fit, limited by cores',
      '0 of 1 fit, limited by cores',
    ]);
    assert.match(stdout, /image +lab-image +11111111-1111-4111-8111-111111111111/);
    assert.deepEqual(
      (await t.muster.list()).map(({ ref }) => ref),
      ['server/held'],
    );
  });

  it('tells what would be created, replaced, deleted and refused, in the words of apply', async () => {
    const t = await startMuster({ quota: { cores: 4 } });
    await Promise.all([applyUntilReady(t, serverSpec('web')), applyUntilReady(t, poolSpec('ci', 2))]);
    t.cloud.proxy.resetLog();
    const planOne = async (...args: Parameters<typeof t.muster.plan>) => (await t.muster.plan(...args)).items[0]!;

    const same = await t.muster.plan([serverSpec('web'), poolSpec('ci', 2)]);
    assert.deepEqual([same.ok, ...same.items.map(counts)], [true, ['none', 0, 0, 0], ['none', 0, 0, 0]]);
    assert.deepEqual(counts(await planOne(poolSpec('ci', 3))), ['update', 1, 0, 0]);
    const swap = await t.muster.plan([serverSpec('db', { flavor: 'small' }), poolSpec('ci', 1)]);
    assert.deepEqual([swap.ok, ...swap.items.map(counts)], [true, ['create', 1, 0, 0], ['update', 0, 0, 1]]);

    const bigger = serverSpec('web', { flavor: 'small' });
    for (const spec of [bigger, { ...serverSpec('web'), cloud: 'other' }, serverSpec('ci-7')]) {
      const { action, notes } = await planOne(spec);
      assert.equal(action, 'refused');
      await assert.rejects(t.muster.apply(spec), { code: 'Refused', message: notes[0] });
    }
    // It fits only because the old server goes first.
    const replaced = await planOne(bigger, { replace: true });
    assert.deepEqual([counts(replaced), replaced.fit?.fits], [['replace', 0, 1, 0], 1]);

    const rolled = poolSpec('ci', 2, { userData: 'new' });
    assert.match((await planOne(rolled)).notes.join(), /2 built from another template would stay/);
    const rollout = await planOne(rolled, { replace: true });
    assert.deepEqual([counts(rollout), rollout.fit?.fits], [['replace', 0, 2, 0], 2]);
    await t.cloud.setQuota({ cores: 3 });
    assert.match((await planOne(rolled, { replace: true })).notes.join(), /no room to build before it deletes/);

    await t.muster.pause('pool/ci');
    assert.match((await planOne(poolSpec('ci', 1))).notes.join(), /is paused/);

    const { problem } = await planOne(serverSpec('new', { image: 'no-such-image' }));
    assert.deepEqual([problem?.reason, Boolean(problem?.remedy)], ['ImageNotFound', true]);

    await t.temporal.workflow.getHandle('server/web').terminate();
    const pickedUp = await planOne(serverSpec('web'));
    assert.deepEqual([counts(pickedUp), pickedUp.fit?.fits], [['create', 0, 0, 0], 1]);
    assert.equal((await planOne(bigger)).problem?.reason, 'ReplaceRequired');
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });
});
