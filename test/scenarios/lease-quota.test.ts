import assert from 'node:assert/strict';
import { fault } from '../support/fault-proxy.js';
import {
  assertUntouched,
  cloudIds,
  lease,
  release,
  serverIds,
  untilLeaseProblem,
  untilServers,
} from '../support/leases.js';
import { startMuster } from '../support/muster.js';
import { audits, LONG, serverNames } from '../support/pools.js';
import { scalingPoolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';

describe('two groups of 3 on a quota of 4', () => {
  for (const pools of [
    ['ci', 'ci'],
    ['ci', 'mpi'],
  ]) {
    it(`are both served, in turn, from ${new Set(pools).size === 1 ? 'one pool' : 'two pools'}`, async () => {
      const t = await startMuster({ quota: { instances: 4 } });
      for (const pool of new Set(pools)) await applyUntilReady(t, scalingPoolSpec(pool, { max: 8 }));
      const groups = pools.map((pool, index) => lease(t, `group-${index}`, { pool, count: 3 }));
      const first = await Promise.race(groups);
      const waiting = await untilLeaseProblem(
        t,
        first.name === 'group-0' ? 'lease/group-1' : 'lease/group-0',
        'QuotaExceeded',
      );
      assert.deepEqual(waiting.machines, []);
      assert.deepEqual(await cloudIds(t), serverIds(first));

      // The group that waits has left the fourth instance to others.
      assert.deepEqual(await t.reserved(), {});
      await applyUntilReady(t, serverSpec('web'));
      await release(t, first.ref);
      const second = (await Promise.all(groups)).find(({ name }) => name !== first.name)!;
      assert.equal(second.machines.length, 3);
      assert.equal((await cloudIds(t)).length, 4);
      assert.equal(t.cloud.proxy.creates().length, 7);
    });
  }

  it('are both served when the spares of each pool have half of the quota', async () => {
    const t = await startMuster({ quota: { instances: 4 } });
    for (const pool of ['ci', 'mpi']) await applyUntilReady(t, scalingPoolSpec(pool, { max: 8, spare: 2 }));
    const hold = async (pool: string) => {
      const held = await lease(t, `on-${pool}`, { pool, count: 3 });
      await assertUntouched(t, held);
      await release(t, held.ref);
      return serverIds(held);
    };
    assert.equal(new Set((await Promise.all([hold('ci'), hold('mpi')])).flat()).size, 6);
  });
});

describe('a lease that lacks quota', () => {
  it("gets that of another pool's spare, which is built again only afterwards", async () => {
    const t = await startMuster({ quota: { instances: 2 } });
    await applyUntilReady(t, scalingPoolSpec('warm', { min: 1, max: 4, spare: 2 }));
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 4 }));
    const first = await lease(t, 'first', { pool: 'ci' });
    await untilProblem(t, 'pool/warm', 'QuotaExceeded');

    // The spare has waited longer, and the pool's min is not given up.
    await lease(t, 'second', { pool: 'ci', detach: true });
    await untilLeaseProblem(t, 'lease/second', 'QuotaExceeded');
    await audits(t, 3);
    assert.deepEqual(await serverNames(t), ['ci-0', 'warm-0']);
    await release(t, first.ref);
    await t.muster.wait('lease/second', LONG);
    assert.equal(t.cloud.proxy.creates().length, 4);

    await release(t, 'lease/second');
    await t.until('pool/warm', ({ replicas }) => replicas?.idle === 2, LONG);
  });

  it('holds up no later lease if it exceeds the whole limit, and is served once that is raised', async () => {
    const t = await startMuster({ quota: { instances: 2 } });
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 8 }));
    await lease(t, 'big', { pool: 'ci', count: 3, detach: true });
    assert.match(
      (await untilLeaseProblem(t, 'lease/big', 'QuotaExceeded')).problem.message,
      /needs 3, but the whole limit is 2/,
    );
    const small = await lease(t, 'small', { pool: 'ci' });
    assert.deepEqual(await cloudIds(t), serverIds(small));
    await t.cloud.setQuota({ instances: 4 });
    assert.equal((await t.muster.wait('lease/big', LONG)).machines.length, 3);
  });
});

describe('a lease with two pools in different projects', () => {
  async function startTwoPools(options = {}) {
    const t = await startMuster(options);
    await applyUntilReady(t, scalingPoolSpec('near', { max: 2, idleTimeout: '1s' }));
    await applyUntilReady(t, { ...scalingPoolSpec('far', { max: 2 }), cloud: 'other' });
    const leaseFrom = async (name: string, cloud: 'test' | 'other') => {
      const held = await lease(t, name, { pool: ['near', 'far'] });
      assert.equal(held.cloud, cloud);
      assert.ok((await t.cloud.servers(cloud)).some(({ id }) => id === serverIds(held)[0]));
      return held;
    };
    return { t, leaseFrom };
  }

  it('takes the first, and the second when the first is out of quota or at its max', async () => {
    const { t, leaseFrom } = await startTwoPools({ quota: { instances: 1 } });
    await leaseFrom('a', 'test');
    await leaseFrom('b', 'other');
    // The first pool has stopped building for it.
    await t.until('pool/near', ({ phase, replicas }) => phase === 'Ready' && replicas?.wanted === 1, LONG);
    assert.equal(t.cloud.proxy.creates().length, 2);

    await t.cloud.setQuota({ instances: 5 });
    await t.muster.apply(scalingPoolSpec('near', { max: 1 }));
    await leaseFrom('c', 'other');
    await untilServers(t, 1);
  });

  it('takes the second when the first cannot even build its spare', async () => {
    const { t, leaseFrom } = await startTwoPools({ quota: { instances: 0 } });
    await t.muster.apply(scalingPoolSpec('near', { max: 8, spare: 1 }));
    await untilProblem(t, 'pool/near', 'QuotaExceeded');
    await leaseFrom('a', 'other');
  });

  it("takes the second when the first one's Nova is down", async () => {
    const { t, leaseFrom } = await startTwoPools();
    const isNear = ({ headers }) => t.cloud.proxy.projectOfToken.get(headers['x-auth-token']) === t.cloud.projectId;
    const outage = t.cloud.proxy.on({ service: 'compute', where: isNear }, fault.answer(503));
    const held = await leaseFrom('a', 'other');
    assert.ok((await t.muster.explain(held.ref)).story.some(({ reason }) => reason === 'CloudUnavailable'));

    outage.remove();
    await t.until('pool/near', ({ phase, problem }) => phase === 'Ready' && !problem, LONG);
    await leaseFrom('b', 'test');
  });
});
