import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { audits, idsByName, peakServers } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';

const version = (number: number) => ({ userData: `version ${number}`, metadata: { version: String(number) } });
const versions = async (t: TestMuster) => (await t.cloud.servers()).map(({ metadata }) => metadata.version).sort();

async function poolOfThree(options = {}) {
  const t = await startMuster(options);
  await t.muster.apply(poolSpec('ci', 3, version(1)));
  await t.muster.wait('pool/ci');
  t.cloud.proxy.resetLog();
  return t;
}

describe('a rollout', () => {
  it('needs --replace, surges by one, never dips, and can be paused', async () => {
    const t = await poolOfThree();
    await t.muster.apply(poolSpec('ci', 3, version(2)));
    assert.equal((await t.muster.wait('pool/ci')).replicas?.outdated, 3);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    const hold = t.cloud.proxy.on(SERVER_CREATE, fault.hold('after'), { skip: 1, times: 1 });
    await t.muster.apply(poolSpec('ci', 3, version(2)), { replace: true });
    await eventually(() => hold.held === 1);
    await t.muster.pause('pool/ci');
    await t.until('pool/ci', ({ paused }) => paused);
    hold.release();
    await audits(t, 3);
    assert.deepEqual(await versions(t), ['1', '1', '2', '2']);

    await t.muster.resume('pool/ci');
    assert.equal((await t.until('pool/ci', 'Ready')).replicas?.outdated, 0);
    assert.deepEqual(await versions(t), ['2', '2', '2']);
    assert.deepEqual(peakServers(t, 3), { peak: 4, trough: 3 });
  });

  it('stops on a template that fails, keeps the old members, and can be reverted', async () => {
    const t = await poolOfThree();
    const before = await idsByName(t);
    await t.muster.apply(poolSpec('ci', 3, { image: 'missing' }, { maxSurge: 0, maxUnavailable: 3 }), {
      replace: true,
    });
    await t.until('pool/ci', ({ failures }) => failures.ImageNotFound! >= 2);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.muster.apply(poolSpec('ci', 3, { flavor: 'unschedulable' }, { maxUnavailable: 1 }), { replace: true });
    const { problem, replicas } = await t.until('pool/ci', ({ failures }) => failures.BuildFailed! >= 2);
    assert.match(problem!.fault!, /No valid host/);
    assert.deepEqual([replicas?.ready, replicas?.outdated], [3, 3]);

    await t.muster.apply(poolSpec('ci', 3, version(1)));
    await t.muster.wait('pool/ci');
    assert.deepEqual(await idsByName(t), before);
  });

  it('says so when quota leaves no room for a surge, and deletes first once that is allowed', async () => {
    const t = await poolOfThree({ quota: { instances: 3 } });
    await t.muster.apply(poolSpec('ci', 3, version(2)), { replace: true });
    const { problem } = await t.until('pool/ci', 'Waiting');
    assert.match(problem!.message, /no room for a surge, limited by instances/);
    assert.match(problem!.remedy, /maxUnavailable/);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.muster.apply(poolSpec('ci', 3, version(2), { maxUnavailable: 1 }));
    await t.muster.wait('pool/ci');
    assert.deepEqual(await versions(t), ['2', '2', '2']);
    assert.deepEqual(peakServers(t, 3), { peak: 3, trough: 2 });
  });
});
