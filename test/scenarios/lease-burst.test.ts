import assert from 'node:assert/strict';
import { onLab } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { cloudIds, lease, release, serverIds, untilServers, watchPeak } from '../support/leases.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, LONG, SAFE_SETTLE } from '../support/pools.js';
import { scalingPoolSpec } from '../support/specs.js';

const LEASES = onLab ? 12 : 60;
const CALLERS = 10;

describe(`${LEASES} short leases from ${CALLERS} callers, on a pool with a max of 8`, () => {
  it('each get a machine of their own while workers and Temporal are killed, and the pool returns to its min', async function () {
    this.timeout('10m');
    const t = await startMuster({ ownTemporal: true });
    const cloud = watchPeak(t);
    await t.muster.apply(scalingPoolSpec('ci', { min: 1, max: 8, idleTimeout: '2s' }, {}, { settle: SAFE_SETTLE }));
    await t.until('pool/ci', 'Ready', LONG);

    const given: string[] = [];
    const jobs = Array.from({ length: LEASES }, (_, job) => `job-${job}`);
    const call = async () => {
      for (let name = jobs.shift(); name; name = jobs.shift()) {
        // A caller repeats what Temporal was not there to answer.
        const held = await eventually(() => lease(t, name, { pool: 'ci' }), LONG);
        given.push(...serverIds(held));
        assert.ok((await cloudIds(t)).includes(serverIds(held)[0]), `${name} was given a server that is not there`);
        // The first holders stay until the pool is full, so that its max is put to the test.
        await eventually(async () => (await cloud.look()) >= 8, LONG);
        await eventually(() => release(t, held.ref).then(() => true), LONG);
      }
    };
    const crash = async () => {
      const blows = [
        () => t.worker.kill(),
        () => t.restartTemporal(),
        () => Promise.all([t.worker.kill(), t.restartTemporal()]),
      ];
      for (const [round, blow] of blows.entries()) {
        await eventually(() => given.length >= (LEASES * (round + 1)) / 5, LONG);
        await blow();
        if (t.worker.hasEnded()) await t.startWorker();
      }
    };
    await Promise.all([crash(), ...Array.from({ length: CALLERS }, call)]);

    assert.equal(given.length, LEASES);
    assert.equal(new Set(given).size, LEASES, 'a machine was given twice');
    assert.equal(cloud.peak, 8);
    // The last member to be released counts as ready until the pool's next pass, but never as idle.
    await t.until(
      'pool/ci',
      ({ phase, replicas }) => phase === 'Ready' && replicas?.ready === 1 && replicas.idle === 1,
      LONG,
    );
    await untilServers(t, 1);
    assert.ok(!given.includes((await cloudIds(t))[0]), 'a used machine is still in stock');
    await deleteToNothing(t, 'pool/ci');
  });
});
