// A pool with `availabilityZone: {spread}`. These tests take az-c out, which everyone on the lab feels.
import assert from 'node:assert/strict';
import type { PoolSpec, ServerTemplate } from '../../model/spec.js';
import { eventually } from '../support/eventually.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, LONG, untilMembersReady } from '../support/pools.js';
import { createOf } from '../support/server-checks.js';
import { poolSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster } from '../support/suite.js';

const ZONES = ['nova', 'az-b', 'az-c'];
const WITH_DATA = { volumes: [{ name: 'data', sizeGb: 1, onDelete: 'delete' as const }] };
/** A test that ends under this policy has waited out no backoff. */
const SLOW = { backoff: { initial: '1h' } };

const spread = (name: string, replicas: number, server: Partial<ServerTemplate> = {}, policy?: PoolSpec['policy']) =>
  poolSpec(name, replicas, { availabilityZone: { spread: ZONES }, ...server }, policy);

describe('a pool that is spread over zones', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);
  afterEach(() => t.cloud.setZone('az-c', 'up'));

  async function placements() {
    const active = (await t.cloud.servers()).filter(({ status }) => status === 'ACTIVE');
    const placed = active.map((server) => ({
      name: server.name,
      zone: server['OS-EXT-AZ:availability_zone'],
      volumeIds: (server['os-extended-volumes:volumes_attached'] as { id: string }[]).map(({ id }) => id),
    }));
    return placed.sort((a, b) => a.name.localeCompare(b.name));
  }

  async function counts() {
    const placed = await placements();
    return ZONES.map((zone) => placed.filter((it) => it.zone === zone).length);
  }

  async function roll(spec: PoolSpec) {
    const before = Object.values(await idsByName(t));
    await t.muster.apply(spec, { replace: true });
    await t.until(`pool/${spec.name}`, 'Ready', LONG);
    assert.ok(Object.values(await idsByName(t)).every((id) => !before.includes(id)));
  }

  it('stays even on the way up, on the way down and through a rollout', async () => {
    await applyUntilReady(t, spread('even', 9));
    assert.deepEqual(await counts(), [3, 3, 3]);

    // The newest members alone would not leave it even.
    const inNova = (await placements()).filter(({ zone }) => zone === 'nova').slice(0, 2);
    for (const { name } of inNova) await t.muster.delete(`server/${name}`);
    await eventually(() => t.cloud.proxy.creates().length === 11);
    await untilMembersReady(t, 'pool/even', 9);
    assert.deepEqual(await counts(), [3, 3, 3]);
    await applyUntilReady(t, spread('even', 6));
    assert.deepEqual(await counts(), [2, 2, 2]);

    await roll(spread('even', 6, { userData: 'new' }, { maxSurge: 4 }));
    assert.deepEqual(await counts(), [2, 2, 2]);
    await deleteToNothing(t, 'pool/even');
  });

  for (const [state, creates] of [
    ['down', 8],
    ['disabled', 6],
  ] as const) {
    it(`passes over a zone that is ${state}`, async () => {
      await t.cloud.setZone('az-c', state);
      await applyUntilReady(t, spread(state, 6, {}, SLOW));
      await t.cloud.setZone('az-c', 'up');
      assert.deepEqual(await counts(), [3, 3, 0]);
      assert.equal(t.cloud.proxy.creates().length, creates);
      await deleteToNothing(t, `pool/${state}`);
    });
  }

  it('moves a new name out of a zone that fails, and leaves no blank volume there', async () => {
    await t.cloud.setZone('az-c', 'down');
    await applyUntilReady(
      t,
      spread('moved', 2, { ...WITH_DATA, availabilityZone: { spread: ['az-c', 'nova'] } }, SLOW),
    );
    await t.cloud.setZone('az-c', 'up');
    assert.deepEqual(await counts(), [2, 0, 0]);
    assert.deepEqual(
      (await t.cloud.volumes())
        .map(({ name, status, availability_zone }) => `${name} ${status} ${availability_zone}`)
        .sort(),
      ['moved-0-data in-use nova', 'moved-1-data in-use nova'],
    );
    await deleteToNothing(t, 'pool/moved');
  });

  it("keeps a member in its volume's zone, and builds other names while that zone is down", async () => {
    await applyUntilReady(t, spread('data', 3, WITH_DATA));
    const before = await placements();
    assert.deepEqual(await counts(), [1, 1, 1]);
    const template = { ...WITH_DATA, userData: 'new' };
    await roll(spread('data', 3, template, SLOW));
    assert.deepEqual(await placements(), before);

    const { name } = before.find(({ zone }) => zone === 'az-c')!;
    const untilBackoff = () =>
      t.until('pool/data', ({ phase, replicas }) => phase === 'Backoff' && !replicas?.deleting && !replicas?.building);
    await t.muster.delete(`server/${name}`);
    await t.muster.pause('pool/data');
    await eventually(async () => !(name in (await idsByName(t))));
    await t.cloud.setZone('az-c', 'down');
    t.cloud.proxy.resetLog();
    await t.muster.resume('pool/data');
    await untilBackoff();
    await audits(t, 2);
    assert.equal(t.cloud.proxy.creates().length, 1);

    await t.muster.apply(spread('data', 5, template, SLOW));
    await t.until('pool/data', ({ replicas }) => replicas?.ready === 4);
    await untilBackoff();
    assert.deepEqual(await counts(), [2, 2, 0]);
    assert.ok(t.cloud.proxy.count(createOf(name)) <= 3);

    await t.cloud.setZone('az-c', 'up');
    await t.muster.retry('pool/data');
    await untilMembersReady(t, 'pool/data', 5);
    assert.deepEqual((await placements()).slice(0, 3), before);
    await deleteToNothing(t, 'pool/data');
  });
});
