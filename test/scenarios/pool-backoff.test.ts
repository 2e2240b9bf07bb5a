import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, serverNames, slotNames } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';

describe('a pool that keeps failing', () => {
  it('makes no create for 100 members with a missing image, and recovers unaided', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '10s' } });
    await t.muster.apply(poolSpec('ci', 100, { image: 'late-image' }, { settle: '30s' }));

    const failing = await t.until(
      'pool/ci',
      (status) => status.failures.ImageNotFound! >= 3 && status.phase === 'Backoff',
    );
    assert.match(failing.problem!.message, /late-image/);
    assert.ok(failing.problem!.nextAttemptAt);
    assert.deepEqual(t.cloud.proxy.writes(), []);
    assert.deepEqual(await t.reserved(), {});

    await t.cloud.addImage('late-image');
    const ready = await t.until('pool/ci', 'Ready', { timeoutMs: 480_000 });
    assert.deepEqual(ready.failures, {});
    assert.equal(t.cloud.proxy.creates().length, 100);
    assert.deepEqual(await serverNames(t), slotNames('ci', 100));
  }).timeout('10m');

  it('is down to one create for each backoff after its first batch, and explains members that are gone', async () => {
    const t = await startMuster();
    await t.muster.apply(poolSpec('ci', 6, { flavor: 'unschedulable' }, { maxAttempts: 4 }));

    const failed = await t.until('pool/ci', 'Failed');
    assert.deepEqual(failed.failures, { BuildFailed: 4 });
    assert.match(failed.problem!.fault!, /No valid host was found/);
    await eventually(() => t.cloud.assertEmpty());
    assert.equal(t.cloud.proxy.creates().length, 6 + 3);

    const { story } = await t.muster.explain('pool/ci');
    for (const name of slotNames('ci', 6)) {
      assert.ok(
        story.some(({ text }) => text.includes(`${name}:`) && text.includes('No valid host')),
        name,
      );
    }

    await t.muster.apply(poolSpec('ci', 6));
    assert.deepEqual((await t.until('pool/ci', 'Ready')).failures, {});
    await deleteToNothing(t, 'pool/ci');
  });
});
