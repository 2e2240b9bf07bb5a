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
  watchPeak,
} from '../support/leases.js';
import { startMuster } from '../support/muster.js';
import { audits, LONG } from '../support/pools.js';
import { poolSpec, scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';

describe('a leased machine is left alone', () => {
  it('by a scale-down, which takes the idle members and then waits', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 4, {}, { reuse: true }));
    // The newest members, which a scale-down would otherwise take first.
    const held = await lease(t, 'job', { pool: 'ci', member: ['ci-2', 'ci-3'] });
    await assert.rejects(t.muster.scale('pool/ci', 3, { remove: ['server/ci-3'] }), { message: /held by lease\/job/ });

    await t.muster.scale('pool/ci', 1);
    const { problem, replicas } = await untilProblem(t, 'pool/ci', 'MemberLeased');
    assert.equal(problem.message, 'The scale-down waits for lease/job.');
    assert.deepEqual([replicas?.leased, replicas?.idle], [2, 0]);
    assert.deepEqual(await cloudIds(t), serverIds(held));
    await assertUntouched(t, held);

    await release(t, held.ref);
    await t.until('pool/ci', 'Ready', LONG);
    assert.equal((await cloudIds(t)).length, 1);
  });

  it('by a rollout, which replaces it after its release and never goes above max', async () => {
    const t = await startMuster();
    const cloud = watchPeak(t);
    const spec = (revision: string) =>
      scalingPoolSpec('ci', { min: 3, max: 3 }, { metadata: { revision } }, { reuse: true });
    const revisions = async () => (await t.cloud.servers()).map(({ metadata }) => metadata.revision).sort();
    await applyUntilReady(t, spec('a'));
    const held = await lease(t, 'job', { pool: 'ci' });

    await t.muster.apply(spec('b'), { replace: true });
    assert.equal(
      (await untilProblem(t, 'pool/ci', 'MemberLeased')).problem.message,
      'The rollout waits for lease/job.',
    );
    assert.deepEqual(await revisions(), ['a', 'b', 'b']);
    await assertUntouched(t, held);

    await release(t, held.ref);
    await t.until('pool/ci', 'Ready', LONG);
    assert.deepEqual(await revisions(), ['b', 'b', 'b']);
    assert.equal(cloud.peak, 3);
  });

  it('by maxAge, which replaces an idle member before it removes it', async () => {
    const t = await startMuster();
    const cloud = watchPeak(t);
    await applyUntilReady(t, poolSpec('ci', 2, {}, { reuse: true }));
    const held = await lease(t, 'job', { pool: 'ci' });
    const [idle] = (await cloudIds(t)).filter((id) => !serverIds(held).includes(id));

    await t.muster.apply(poolSpec('ci', 2, {}, { reuse: true, maxAge: '10s' }));
    await eventually(async () => !(await cloudIds(t)).includes(idle), LONG);
    assert.deepEqual(
      t.cloud.proxy
        .writes()
        .slice(2, 4)
        .map(({ method }) => method),
      ['POST', 'DELETE'],
    );
    await audits(t, 2);
    await assertUntouched(t, held);

    await release(t, held.ref);
    const next = await lease(t, 'next', { pool: 'ci', count: 2 });
    assert.ok(!serverIds(next).includes(serverIds(held)[0]), 'a machine past its age was leased again');
    assert.equal(cloud.peak, 3);
  });

  it('by healing, which goes on around it while members come and go', async () => {
    const t = await startMuster();
    await applyUntilReady(t, scalingPoolSpec('ci', { min: 2, max: 5 }, {}, { unhealthyAfter: '1s' }));
    const held = await lease(t, 'job', { pool: 'ci' });
    const [idle] = (await cloudIds(t)).filter((id) => !serverIds(held).includes(id));

    await t.cloud.setServerState(serverIds(held)[0], 'error');
    const { phase, problem } = await untilLeaseProblem(t, held.ref, 'ServerError');
    assert.deepEqual([phase, problem.message.split(':')[0]], ['Degraded', held.machines[0].name]);

    // A member that never gets past its create keeps the pool from ever being quiet.
    const create = { service: 'compute', method: 'POST', where: ({ body }) => body?.server?.name === 'ci-4' } as const;
    const slow = t.cloud.proxy.on(create, fault.hold('before'));
    await lease(t, 'slow', { pool: 'ci', member: 'ci-4', detach: true });
    await eventually(() => slow.held === 1);
    await t.cloud.deleteServer(idle);
    await eventually(async () =>
      (await t.muster.explain('pool/ci')).story.some(({ text }) => /to replace it/.test(text)),
    );
    slow.release();

    await audits(t, 3);
    assert.deepEqual(t.cloud.proxy.requests({ method: 'DELETE', path: `/servers/${serverIds(held)[0]}` }), []);
    await t.cloud.setServerState(serverIds(held)[0], 'active');
    await assertUntouched(t, held);
  });

  it('by the idle timeout, which takes the others down to the spare', async () => {
    const t = await startMuster();
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 5, spare: 1, idleTimeout: '2s' }, {}, { reuse: true }));
    const [held, others] = await Promise.all([
      lease(t, 'job', { pool: 'ci' }),
      lease(t, 'others', { pool: 'ci', count: 3 }),
    ]);
    await t.until('pool/ci', ({ replicas }) => replicas?.idle === 1, LONG);
    await release(t, others.ref);
    await untilServers(t, 2);
    await audits(t, 3);
    const { replicas } = await t.until('pool/ci', 'Ready');
    assert.deepEqual([replicas?.wanted, replicas?.leased, replicas?.idle], [2, 1, 1]);
    assert.equal(t.cloud.proxy.creates().length, 5);
    await assertUntouched(t, held);
  });
});
