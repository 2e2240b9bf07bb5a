import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';
import { describeRun, openRuns } from '../support/temporal-runs.js';

const terminate = (t: TestMuster, ref: string) => t.temporal.workflow.getHandle(ref).terminate();

/** The first create is answered 504 at once, and reaches Nova only when the returned function is called. */
function holdBackOneCreate(t: TestMuster) {
  let deliver: () => Promise<{ status: number }>;
  const run = async (exchange: Parameters<ReturnType<typeof fault.answer>['run']>[0]) => {
    deliver = exchange.forward;
    return fault.answer(504).run(exchange);
  };
  t.cloud.proxy.on(SERVER_CREATE, { name: 'hold back', run }, { times: 1 });
  return async () => assert.equal((await deliver()).status, 202);
}

const describeAudit = (t: TestMuster) => describeRun(t.temporal, `audit/project/${t.cloud.projectId}/RegionOne`);

const untilAuditIsQuiet = (t: TestMuster) =>
  eventually(async () => {
    const run = await describeAudit(t);
    return /^All 2 workflows matched/.test(run.raw.pendingActivities?.[0]?.lastFailure?.message ?? '') && run;
  });

describe('audit', () => {
  it('adds no event while nothing differs, and still wakes for a lost server', async () => {
    const t = await startMuster();
    await t.muster.apply(poolSpec('ci', 1));
    await t.muster.wait('pool/ci');
    const { historyLength } = await untilAuditIsQuiet(t);
    await audits(t, 5);
    assert.equal((await describeAudit(t)).historyLength, historyLength);

    const { 'ci-0': lost } = await idsByName(t);
    await t.cloud.deleteServer(lost);
    await eventually(async () => ![undefined, lost].includes((await idsByName(t))['ci-0']));
  });

  it('is woken from a quiet spell by a lost create, and removes its late result', async () => {
    const t = await startMuster();
    await t.muster.apply(poolSpec('ci', 1));
    await t.muster.wait('pool/ci');
    await untilAuditIsQuiet(t);
    const deliver = holdBackOneCreate(t);
    await t.muster.apply(poolSpec('other', 1, {}, { settle: '3s' }));
    await eventually(() => t.cloud.proxy.count(SERVER_CREATE) > 1);
    await t.muster.delete('pool/other');
    await t.muster.wait('pool/other', { for: 'deleted' });

    await deliver();
    await eventually(async () => (await serverNames(t)).join() === 'ci-0');
  });

  it('removes the twin of a create that was held back longer than settle', async () => {
    const t = await startMuster();
    const deliver = holdBackOneCreate(t);
    await t.muster.apply(poolSpec('ci', 2, {}, { settle: '1s' }));
    await t.muster.wait('pool/ci');
    const before = await idsByName(t);

    await deliver();
    await eventually(async () => (await serverNames(t)).length === 2);
    assert.deepEqual(await idsByName(t), before);
  });

  it('removes it also when the pool was deleted meanwhile', async () => {
    const t = await startMuster();
    const deliver = holdBackOneCreate(t);
    await t.muster.apply(poolSpec('ci', 1, {}, { settle: '3s' }));
    await eventually(() => t.cloud.proxy.count(SERVER_CREATE) > 0);
    await deleteToNothing(t, 'pool/ci');

    await deliver();
    await eventually(() => t.cloud.assertEmpty());
  });

  it('has terminated members picked up, comes back when terminated itself, and stops when all is gone', async () => {
    const t = await startMuster();
    const auditIds = async () =>
      (await openRuns(t.temporal)).map(({ workflowId }) => workflowId).filter((id) => id.startsWith('audit/'));
    await t.muster.apply(poolSpec('ci', 2));
    await t.muster.wait('pool/ci');
    const before = await idsByName(t);

    await terminate(t, await eventually(async () => (await auditIds())[0]));
    await terminate(t, 'server/ci-1');
    await eventually(
      async () => (await t.temporal.workflow.getHandle('server/ci-1').describe()).status.name === 'RUNNING',
    );
    assert.equal((await t.until('server/ci-1', 'Ready')).serverId, before['ci-1']);
    await t.until('pool/ci', 'Ready');
    assert.equal(t.cloud.proxy.writes().length, 2);

    await deleteToNothing(t, 'pool/ci');
    await eventually(async () => (await auditIds()).length === 0);
  });

  it('makes no second server, and frees the hold, of a member that is terminated with its create in flight', async () => {
    const t = await startMuster();
    const hold = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'), { times: 1 });
    await t.muster.apply(poolSpec('ci', 1));
    await eventually(() => hold.held === 1);
    await terminate(t, 'server/ci-0');
    await t.until('server/ci-0', ({ step }) => step?.includes('terminated run'));

    hold.release();
    await t.until('pool/ci', 'Ready');
    assert.equal(t.cloud.proxy.creates().length, 1);
    await eventually(async () => Object.keys(await t.reserved()).length === 0);
  });
});

describe('a pool that comes after another', () => {
  it('picks up after a terminated one, with or without its members', async () => {
    const t = await startMuster();
    await t.muster.apply(poolSpec('ci', 3));
    await t.muster.wait('pool/ci');
    const before = await idsByName(t);
    await terminate(t, 'pool/ci');
    await terminate(t, 'server/ci-0');
    t.cloud.proxy.resetLog();

    await t.muster.apply(poolSpec('ci', 3));
    assert.equal((await t.muster.wait('pool/ci')).replicas?.outdated, 0);
    assert.deepEqual(await idsByName(t), before);
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await deleteToNothing(t, 'pool/ci');
  });

  it("is blocked by another installation's servers until --adopt, and can give them up with --keep", async () => {
    const first = await startMuster();
    await first.muster.apply(poolSpec('ci', 2));
    await first.muster.wait('pool/ci');
    const before = await idsByName(first);
    await first.close();
    first.cloud.proxy.resetLog();

    const t = await first.secondInstallation();
    await t.muster.apply(poolSpec('ci', 2));
    const { problem } = await t.until('pool/ci', 'Blocked');
    assert.equal(problem?.reason, 'ForeignOwner');
    assert.match(problem.remedy, /--adopt/);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.muster.apply(poolSpec('ci', 2), { adopt: true });
    await t.muster.wait('pool/ci');
    await t.muster.delete('pool/ci', { keep: true });
    const { kept } = await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.deepEqual(Object.fromEntries(kept!.map(({ name, id }) => [name, id])), before);
    assert.deepEqual(await idsByName(t), before);
    assert.deepEqual(
      (await t.cloud.servers()).map(({ metadata }) => metadata),
      [{}, {}],
    );
  });
});
