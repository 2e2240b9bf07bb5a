// The ledger's step and its undo, broken in each way that server-sweep.test.ts breaks the others.
import assert from 'node:assert/strict';
import { ledgerQuery, transactUpdate } from '../../protocol/ledger.js';
import { ledgerId, TASK_QUEUES } from '../../protocol/workflows.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { assertNothingRemains, readyServer, remove, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

/** So that a hold which an undo forgot is not reaped. */
const workerOptions = { auditInterval: '1h' };

async function holdOf(t, name) {
  const { pin, hold } = (await t.temporal.workflow.getHandle(`server/${name}`).describe()).memo;
  return { pin, hold, ledger: t.temporal.workflow.getHandle(ledgerId(pin.scope)) };
}

describe("a server's reservation", () => {
  it('is not left behind when reserving fails or is cancelled', async () => {
    const t = await startMuster({ quota: { cores: 1 }, workerOptions });
    // An empty list of servers is checked against the limits, which must fail for the ledger alone.
    const stranger = await t.cloud.createServer('stranger');
    const limits = t.cloud.proxy.on({ service: 'compute', path: '/limits' }, fault.answer(500));
    await t.muster.apply(serverSpec('failed'));
    assert.match((await untilProblem(t, 'failed', 'CloudUnavailable')).step, /^Reserve/);
    const { ledger } = await holdOf(t, 'failed');
    limits.remove();

    await t.muster.apply([serverSpec('deleted'), serverSpec('cancelled')]);
    const names = ['failed', 'deleted', 'cancelled'];
    for (const name of names) await untilProblem(t, name, 'QuotaExceeded', 'Waiting');
    await t.temporal.workflow.getHandle('server/cancelled').cancel();
    await Promise.all([remove(t, 'failed'), remove(t, 'deleted'), t.until('server/cancelled', 'Deleted')]);
    assert.deepEqual((await ledger.query(ledgerQuery)).holds, []);
    await t.cloud.deleteServer(stranger.id);
    await assertNothingRemains(t);
  });

  it('counts once when reserved twice, and goes when releasing fails or runs twice', async () => {
    const t = await startMuster({ workerOptions });
    const create = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'));
    await t.muster.apply(serverSpec('web'));
    await eventually(() => create.held === 1);
    const { pin, hold, ledger } = await holdOf(t, 'web');
    const send = (batch) =>
      ledger.executeUpdate(transactUpdate, { args: [{ pin, reserve: [], release: [], ...batch }] });
    await send({ reserve: [{ ...hold, granted: false }] });
    assert.deepEqual(await t.reserved(), hold.amounts);

    // Another kind of workflow under the ledger's id refuses every call.
    await ledger.terminate();
    const options = { workflowId: ledger.workflowId, taskQueue: TASK_QUEUES.control, args: [pin.scope] };
    const impostor = await t.temporal.workflow.start('auditScope', options);
    create.release();
    assert.equal((await untilProblem(t, 'web', 'WorkerLost')).step, 'Release the reservation');
    await impostor.terminate();
    await readyServer(t, 'web');
    assert.deepEqual(await t.reserved(), {});

    await send({ release: [hold.id] });
    assert.deepEqual(await send({ reserve: [hold] }), { [hold.id]: { outcome: 'released' } });
    await remove(t, 'web');
    await assertNothingRemains(t);
  });
});
