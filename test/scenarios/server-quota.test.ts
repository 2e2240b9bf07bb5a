import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { provision, readyServer, remove, SERVER_DELETE, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { openRuns } from '../support/temporal-runs.js';

/** Waits for these counts of phases, and for the cloud to hold just the Ready ones. Gives the names of those. */
async function untilPhases(t, counts) {
  const ready = await eventually(
    async () => {
      const listed = await t.muster.list();
      const seen = {};
      for (const { phase } of listed) seen[phase] = (seen[phase] ?? 0) + 1;
      assert.deepEqual(seen, counts);
      return listed.filter(({ phase }) => phase === 'Ready').map(({ name }) => name);
    },
    { timeoutMs: 200_000 },
  );
  const held = (await t.cloud.servers()).map(({ name, status }) => `${name} ${status}`);
  assert.deepEqual(held.sort(), ready.map((name) => `${name} ACTIVE`).sort());
  return ready;
}

describe('servers on a quota', () => {
  it('are 12 ACTIVE and 18 Waiting of 30 on 12 cores, and take room as it appears', async () => {
    // In the test's process, so busy a worker would keep the client from hearing Temporal's answers.
    const t = await startMuster({ quota: { cores: 12 }, processes: true });
    const names = Array.from({ length: 30 }, (_, index) => `web${index}`);
    await t.muster.apply(names.map((name) => serverSpec(name)));
    const ready = await untilPhases(t, { Ready: 12, Waiting: 18 });

    const { problem, failures } = await t.status(`server/${names.find((name) => !ready.includes(name))}`);
    assert.deepEqual([problem.reason, failures], ['QuotaExceeded', {}]);
    assert.match(problem.message, /limited by cores/);
    const { cores, waiting } = await t.muster.quota('test');
    assert.deepEqual([cores, waiting], [{ limit: 12, used: 12, reserved: 0 }, 18]);

    await remove(t, ready[0]);
    await untilPhases(t, { Ready: 12, Waiting: 17 });
    await t.cloud.setQuota({ cores: 14 });
    await untilPhases(t, { Ready: 14, Waiting: 15 });

    const answers = t.cloud.proxy.creates().map(({ upstreamStatus }) => upstreamStatus);
    assert.deepEqual(answers, Array(15).fill(202));
    // A server that Nova's second check of the quota had failed would have been deleted too.
    assert.equal(t.cloud.proxy.count(SERVER_DELETE), 1);
  });

  it('keep their reservations when the ledger is terminated', async () => {
    const t = await startMuster({ quota: { instances: 2 } });
    const creates = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'));
    await t.muster.apply([serverSpec('one'), serverSpec('two')]);
    await eventually(() => creates.held === 2);
    const ledger = await eventually(async () => {
      const runs = await openRuns(t.temporal);
      const listed = runs.filter(({ memo }) => memo?.hold?.granted).length === 2;
      return listed && runs.find(({ workflowId }) => workflowId.startsWith('ledger/'));
    });
    await t.temporal.workflow.getHandle(ledger.workflowId).terminate();

    // Nova has heard of neither, so only the reservations stand in the way of a third.
    await t.muster.apply(serverSpec('three'));
    const { problem } = await untilProblem(t, 'three', 'QuotaExceeded', 'Waiting');
    assert.match(problem.message, /0 used and 2 reserved of 2/);
    creates.release();
    await Promise.all([readyServer(t, 'one'), readyServer(t, 'two')]);
    assert.deepEqual([await t.reserved(), t.cloud.proxy.creates().length], [{}, 2]);

    await remove(t, 'one');
    await provision(t, serverSpec('three'));
  });
});
