import assert from 'node:assert/strict';
import type { LeaseOptions } from '../../client/index.js';
import { eventually } from '../support/eventually.js';
import { assertUntouched, lease, release, untilLeaseProblem, untilServers } from '../support/leases.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { deleteToNothing } from '../support/pools.js';
import { poolSpec, scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster, untilProblem } from '../support/suite.js';
import { describeRun } from '../support/temporal-runs.js';

const NEVER = { backoff: { initial: '1h' } };

describe('leases', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });

  it('that can never be met are refused at once, with the cause, and build nothing', async () => {
    await t.muster.apply([scalingPoolSpec('small', { max: 2 }), poolSpec('none', 0)]);
    const cases: [LeaseOptions, string, RegExp][] = [
      [{ pool: 'small', count: 3 }, 'Refused', /pool\/small has a max of 2, and the lease asks for 3/],
      [{ pool: ['none', 'small'], count: 3 }, 'Refused', /pool\/none has 0 replicas.*pool\/small has a max of 2/],
      [{ pool: 'small', member: 'small-2' }, 'Refused', /has no member small-2/],
      [{ pool: 'smal' }, 'Refused', /There is no pool\/smal;/],
      [{ pool: ['small', 'spare'] }, 'Refused', /There is no pool\/spare;/],
      [{ pool: 'small', member: 'ci-0' }, 'InvalidArgument', /"ci-0" is not a member of pool\/small/],
      [{ pool: 'small', member: 'small-0', count: 2 }, 'InvalidArgument', /Leave the count out/],
      [{ pool: ['small', 'none'], member: 'small-0' }, 'InvalidArgument', /a single pool/],
      [{ pool: 'small', count: 0 }, 'InvalidArgument', /whole number from 1/],
      [{ pool: 'small', ttl: '30' }, 'InvalidArgument', /ttl is a duration/],
      [{ pool: [] }, 'InvalidArgument', /from 1 to 20 pools/],
    ];
    for (const [options, code, message] of cases) {
      await assert.rejects(lease(t, 'job', { ...options, detach: true }), { code, message });
    }
    await assert.rejects(lease(t, 'Job 1', { pool: 'small' }), { code: 'InvalidArgument', message: /lower-case/ });
    await assert.rejects(t.muster.scale('pool/small', 1), { code: 'Refused', message: /has scaling/ });
    await assert.rejects(t.muster.pause('lease/job'), { code: 'InvalidArgument' });
    await assert.rejects(t.muster.release('pool/small'), { code: 'InvalidArgument' });
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });

  it('are served in order, show a pause, and end if nobody renews them while they wait', async () => {
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 2 }));
    await t.muster.pause('pool/ci');
    const terms = { one: {}, group: { count: 2 }, forgotten: { ttl: '3s' }, last: {} };
    for (const [name, more] of Object.entries(terms)) await lease(t, name, { pool: 'ci', detach: true, ...more });
    await untilLeaseProblem(t, 'lease/last', 'PoolUnavailable');
    assert.equal((await t.muster.wait('lease/forgotten', { for: 'deleted' })).ended, 'expired');

    await t.muster.resume('pool/ci');
    await t.muster.wait('lease/one');
    // There is room for the last lease, but the group came first.
    await untilLeaseProblem(t, 'lease/last', 'PoolFull');
    assert.equal(t.cloud.proxy.creates().length, 1);
    await release(t, 'lease/one');
    await t.muster.wait('lease/group');
    assert.equal((await t.status('pool/ci')).waitingLeases, 1);
    await release(t, 'lease/group');
    await t.muster.wait('lease/last');
    await release(t, 'lease/last');
    await deleteToNothing(t, 'pool/ci');
  });

  it("show the pool's problem in the cloud's words, and reset neither its backoff nor its count", async () => {
    await applyUntilReady(t, scalingPoolSpec('broken', { max: 3 }, { flavor: 'unschedulable' }, NEVER));
    await lease(t, 'first', { pool: 'broken', detach: true });
    assert.match((await untilLeaseProblem(t, 'lease/first', 'BuildFailed')).problem.fault!, /No valid host/);
    const before = await t.until('pool/broken', ({ problem }) => problem?.nextAttemptAt);

    await release(t, 'lease/first');
    await t.until('pool/broken', 'Ready');
    await lease(t, 'second', { pool: 'broken', count: 2, detach: true });
    await untilLeaseProblem(t, 'lease/second', 'BuildFailed');
    const after = await t.until('pool/broken', 'Backoff');
    assert.deepEqual([after.failures, after.problem], [{ BuildFailed: 1 }, before.problem]);
    assert.equal(t.cloud.proxy.creates().length, 1);
    await release(t, 'lease/second');
    await deleteToNothing(t, 'pool/broken');
  });

  it('go on in a new run after a refresh, as do their pool and its members', async () => {
    await applyUntilReady(t, scalingPoolSpec('kept', { max: 1 }));
    const held = await lease(t, 'held', { pool: 'kept' });
    await lease(t, 'queued', { pool: 'kept', detach: true });
    for (const ref of [held.ref, 'lease/queued', 'pool/kept', 'server/kept-0']) {
      const { runId } = await describeRun(t.temporal, ref);
      await t.muster.refresh(ref);
      await eventually(async () => (await describeRun(t.temporal, ref)).runId !== runId);
    }
    await assertUntouched(t, held);
    assert.equal((await t.muster.renew(held.ref)).uid, held.uid);
    await release(t, held.ref);
    await t.muster.wait('lease/queued');
    await release(t, 'lease/queued');
    await untilServers(t, 0);
  });

  it('are renewed in time by withLease, also after somebody has shortened their ttl', async () => {
    await applyUntilReady(t, scalingPoolSpec('short', { max: 1 }));
    await t.muster.withLease({ pool: 'short' }, async (held) => {
      const { expiresAt } = await t.muster.renew(held.ref, { ttl: '9s' });
      await eventually(async () => (await t.muster.get(held.ref)).expiresAt! > expiresAt!);
      await assertUntouched(t, held);
    });
    await untilServers(t, 0);
  });

  it('leave their servers in the cloud when the pool is given up', async () => {
    await applyUntilReady(t, scalingPoolSpec('given', { max: 1 }));
    const held = await lease(t, 'held', { pool: 'given' });
    await t.muster.delete('pool/given', { keep: true });
    const { kept } = await t.muster.wait('pool/given', { for: 'deleted' });
    assert.deepEqual(
      kept?.map(({ id }) => id),
      [held.machines[0].serverId],
    );
    assert.equal((await t.muster.wait(held.ref, { for: 'deleted' })).ended, 'revoked');
    await t.cloud.deleteServer(held.machines[0].serverId);
  });
});

describe('muster scale', () => {
  it('resets neither the backoff nor the count', async () => {
    const t = await startMuster({ cloud: { target: 'simulator' } });
    await t.muster.apply(poolSpec('ci', 1, { image: 'missing' }, NEVER));
    await untilProblem(t, 'pool/ci', 'ImageNotFound');
    const before = await t.until('pool/ci', 'Backoff');
    await t.muster.scale('pool/ci', 0);
    await t.muster.wait('pool/ci');
    assert.equal((await t.muster.scale('pool/ci', 3)).outcome, 'updated');
    const after = await t.until('pool/ci', ({ phase, replicas }) => phase === 'Backoff' && replicas?.wanted === 3);
    assert.deepEqual([after.failures, after.problem], [{ ImageNotFound: 1 }, before.problem]);
  });
});

describe('withLease', () => {
  it('stops its body at the expiry when no worker is there to renew the lease', async () => {
    const t = await startMuster({ processes: true, cloud: { target: 'simulator' } });
    await applyUntilReady(t, poolSpec('ci', 1));
    const body = async (_lease, signal: AbortSignal) => {
      await t.worker.kill();
      await eventually(() => signal.aborted);
      return 'finished';
    };
    await assert.rejects(t.muster.withLease({ pool: 'ci', ttl: '8s' }, body), {
      code: 'Deleted',
      message: /expired at/,
    });
  });
});
