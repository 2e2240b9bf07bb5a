import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { audits, LONG, SAFE_SETTLE, serverNames, slotNames } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';

/** Crashes three times, each with a create in flight, while every fourth create is answered 504. */
async function rampThroughCrashes(t: TestMuster, crash: (round: number) => Promise<unknown>) {
  const { proxy } = t.cloud;
  const holds = [2, 7, 12].map((skip) => proxy.on(SERVER_CREATE, fault.hold('after'), { skip, times: 1 }));
  const timeouts = proxy.on(SERVER_CREATE, fault.forwardThenAnswer(504), { every: 4 });
  await t.muster.apply(poolSpec('ci', 20, {}, { settle: SAFE_SETTLE, maxInFlight: 5 }));
  for (const [round, hold] of holds.entries()) {
    await eventually(() => hold.held === 1, LONG);
    await crash(round);
    hold.release();
  }

  await t.until('pool/ci', 'Ready', LONG);
  assert.ok(timeouts.hits >= 4, `only ${timeouts.hits} creates were answered 504`);
  assert.equal(proxy.creates().length, 20);
  assert.deepEqual(await serverNames(t), slotNames('ci', 20));
  assert.ok((await t.cloud.servers()).every(({ status }) => status === 'ACTIVE'));
  assert.deepEqual(await t.reserved(), {});
}

describe('a pool of 20 with one create in four answered 504 makes exactly 20 creates', () => {
  it('when its worker is killed three times', async () => {
    const t = await startMuster({ processes: true });
    await rampThroughCrashes(t, async () => {
      await t.worker.kill();
      await t.startWorker();
    });
  });

  it('when its two workers are killed in turn', async () => {
    const t = await startMuster({ workers: 2 });
    await rampThroughCrashes(t, async (round) => {
      await t.workers[round].kill();
      await t.startWorker();
    });
  });

  it('when Temporal is killed too; and restarting everything afterwards writes nothing', async () => {
    const t = await startMuster({ ownTemporal: true });
    const restartEverything = async () => {
      await Promise.all([t.killTemporal(), t.worker.kill()]);
      await t.restartTemporal();
      await t.startWorker();
    };
    await rampThroughCrashes(t, async (round) => {
      if (round > 0) return restartEverything();
      await t.killTemporal();
      await t.restartTemporal();
    });

    t.cloud.proxy.resetLog();
    await restartEverything();
    await audits(t, 3);
    assert.equal((await t.until('pool/ci', 'Ready')).replicas?.ready, 20);
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });
});
