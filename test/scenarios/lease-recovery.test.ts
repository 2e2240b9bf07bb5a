import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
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
import { audits, deleteToNothing, LONG } from '../support/pools.js';
import { poolSpec, scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';
import { deleteWorkflow, describeRun, lastTaskUpTo, resetWorkflow, terminate } from '../support/temporal-runs.js';

describe('a holder keeps its machine', () => {
  it('when its lease is terminated, reset or deleted from Temporal, and the lease still expires', async () => {
    const t = await startMuster();
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 1 }));
    const held = await lease(t, 'job', { pool: 'ci' });
    await lease(t, 'next', { pool: 'ci', detach: true });

    const blows = [terminate, resetWorkflow, deleteWorkflow];
    for (const blow of blows) {
      const { runId } = await describeRun(t.temporal, held.ref);
      await blow(t.temporal, held.ref);
      await eventually(async () => (await describeRun(t.temporal, held.ref)).runId !== runId);
      await assertUntouched(t, held);
    }
    assert.equal((await t.muster.get('lease/next')).phase, 'Waiting');

    await t.muster.renew(held.ref, { ttl: '5s' });
    await Promise.allSettled([terminate(t.temporal, held.ref), terminate(t.temporal, 'lease/next')]);
    const next = await eventually(() => t.muster.wait('lease/next', LONG), LONG);
    assert.equal((await t.muster.get(held.ref)).ended, 'expired');
    assert.deepEqual(await cloudIds(t), serverIds(next));
    assert.notDeepEqual(serverIds(next), serverIds(held));
  });

  it('when its pool is terminated, and the new pool knows who holds, who waits and what was used', async () => {
    const t = await startMuster();
    const spec = scalingPoolSpec('ci', { max: 2, idleTimeout: '1s' });
    await applyUntilReady(t, spec);
    const [held, done] = await Promise.all([lease(t, 'job', { pool: 'ci' }), lease(t, 'done', { pool: 'ci' })]);
    await lease(t, 'first', { pool: 'ci', detach: true });
    await terminate(t.temporal, 'pool/ci');
    await release(t, done.ref);
    await lease(t, 'second', { pool: 'ci', detach: true });
    assert.match((await untilLeaseProblem(t, 'lease/second', 'PoolUnavailable')).problem.message, /terminated/);

    await t.muster.apply(spec);
    const first = await t.muster.wait('lease/first', LONG);
    assert.deepEqual(await cloudIds(t), [...serverIds(held), ...serverIds(first)].sort());
    assert.notDeepEqual(serverIds(first), serverIds(done));
    await untilLeaseProblem(t, 'lease/second', 'PoolFull');
    await audits(t, 3);
    await assertUntouched(t, held);

    for (const ref of [held.ref, first.ref, 'lease/second'] as const) await release(t, ref);
    await untilServers(t, 0);
  });

  it("when its member's workflow is terminated, alone or with the pool, and the pool comes back smaller", async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 2));
    const held = await lease(t, 'job', { pool: 'ci', member: 'ci-1' });
    const restarted = async (blow: () => Promise<unknown>) => {
      const { runId } = await describeRun(t.temporal, 'server/ci-1');
      await blow();
      await eventually(async () => (await describeRun(t.temporal, 'server/ci-1')).runId !== runId);
      await t.until('server/ci-1', (status) => status.lease === held.ref && status.phase === 'Ready', LONG);
    };
    await restarted(() => terminate(t.temporal, 'server/ci-1'));
    await restarted(async () => {
      await terminate(t.temporal, 'pool/ci');
      await terminate(t.temporal, 'server/ci-1');
      await t.muster.apply(poolSpec('ci', 0));
    });
    await untilServers(t, 1);
    await audits(t, 3);
    await assertUntouched(t, held);
    await release(t, held.ref);
    await deleteToNothing(t, 'pool/ci');
  });

  it('when its pool is reset to before the grant, and would then give the machine away or remove it', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 2, {}, { reuse: true }));
    const { historyLength } = await describeRun(t.temporal, 'pool/ci');
    const held = await lease(t, 'job', { pool: 'ci', member: 'ci-1' });
    await t.muster.scale('pool/ci', 1);
    await untilServers(t, 1);
    await lease(t, 'next', { pool: 'ci', detach: true });

    // The member's reports are not delivered again, so only the member itself knows its holder.
    await resetWorkflow(t.temporal, 'pool/ci', lastTaskUpTo(historyLength), undefined, { withSignals: false });
    await lease(t, 'other', { pool: 'ci', member: 'ci-1', detach: true });
    await untilLeaseProblem(t, 'lease/other', 'MemberLeased');
    await release(t, 'lease/other');
    await resetWorkflow(t.temporal, 'pool/ci', lastTaskUpTo(historyLength), undefined, { withSignals: false });
    await t.muster.scale('pool/ci', 0);
    await t.until('pool/ci', ({ problem }) => problem?.message === 'The scale-down waits for lease/job.', LONG);
    await assertUntouched(t, held);
  });
});

describe('a used machine', () => {
  it('is not leased again after its member was reset to before the create, and ended without it', async () => {
    const t = await startMuster();
    const spec = scalingPoolSpec('ci', { max: 1, spare: 1, idleTimeout: '2s' });
    await applyUntilReady(t, spec);
    const used = await lease(t, 'job', { pool: 'ci' });
    await lease(t, 'next', { pool: 'ci', detach: true });

    // The member cannot look for its server before it is told to go, so it is the next member that finds the server.
    const outage = t.cloud.proxy.on({ service: 'compute', method: 'GET' }, fault.answer(503));
    await resetWorkflow(t.temporal, 'server/ci-0');
    const { runId } = await describeRun(t.temporal, 'server/ci-0');
    await t.muster.release(used.ref);
    // The next member may come only after the outage, as a pool that has heard of an outage starts none.
    await t.temporal.workflow.getHandle('server/ci-0', runId).result();
    outage.remove();

    const next = await eventually(async () => {
      await t.muster.apply(spec); // The remedy of HistoryOutdated.
      const status = await t.muster.get('lease/next');
      return status.phase === 'Ready' && status;
    });
    assert.notDeepEqual(serverIds(next), serverIds(used));
    assert.deepEqual(await cloudIds(t), serverIds(next));
  });
});
