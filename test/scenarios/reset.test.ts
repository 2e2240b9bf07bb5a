// Temporal's Reset runs a workflow again from an earlier point, while the cloud stays as it is.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { failing, hostSpec, IMAGE } from '../support/ironic.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, SAFE_SETTLE } from '../support/pools.js';
import { poolSpec, serverSpec, WITH_PARTS } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster } from '../support/suite.js';
import { describeRun, lastTaskUpTo, resetWorkflow, taskThatScheduled } from '../support/temporal-runs.js';
import { markUntouched, untilUntouched } from '../support/untouched.js';

describe("Temporal's Reset", () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);

  async function resetUntil(ref, pick?, wanted = ({ phase }) => phase === 'Ready') {
    const untouched = await markUntouched(t);
    await resetWorkflow(t.temporal, ref, pick);
    const status = await untilUntouched(t, untouched, ref, wanted);
    await audits(t, 2);
    await untouched();
    return status;
  }

  it('of a member, and of its pool, makes and deletes nothing', async () => {
    await applyUntilReady(t, poolSpec('ci', 1));
    await t.muster.scale('pool/ci', 3);
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Ready' && replicas?.ready === 3);
    await resetUntil('server/ci-0');
    await resetUntil('pool/ci', undefined, ({ phase, replicas }) => phase === 'Ready' && replicas.ready === 3);
    await deleteToNothing(t, 'pool/ci');
  });

  it('of a pool does not act on a scale that was taken back before the pool was resumed', async () => {
    await applyUntilReady(t, poolSpec('ci', 2));
    await t.muster.pause('pool/ci');
    await t.muster.scale('pool/ci', 1);
    await t.muster.scale('pool/ci', 2);
    await t.muster.resume('pool/ci');
    const isReady = ({ phase, paused, replicas }) => phase === 'Ready' && !paused && replicas.ready === 2;
    await t.until('pool/ci', isReady);

    const taskOfLastScale = (tasks, events) => {
      const accepted = events.findLast((event) => event.workflowExecutionUpdateAcceptedEventAttributes);
      return tasks.findLast(({ eventId }) => eventId.lt(accepted.eventId));
    };
    await resetUntil('pool/ci', taskOfLastScale, isReady);
    await deleteToNothing(t, 'pool/ci');
  });

  it('of a pool to before a rollout does not give the new members the earlier settings', async () => {
    const spec = (tier) => poolSpec('ci', 2, { metadata: { tier } });
    await applyUntilReady(t, spec('old'));
    const { historyLength } = await describeRun(t.temporal, 'pool/ci');
    await t.muster.apply(spec('new'), { replace: true });
    const isRolledOut = ({ phase, replicas: { ready, outdated, deleting } }) =>
      phase === 'Ready' && ready === 2 && outdated + deleting === 0;
    await t.until('pool/ci', isRolledOut);

    await resetUntil('pool/ci', lastTaskUpTo(historyLength), isRolledOut);
    const tiers = (await t.cloud.servers()).map(({ metadata }) => metadata.tier);
    assert.deepEqual(tiers, ['new', 'new']);
    await deleteToNothing(t, 'pool/ci');
  });

  it('of a server, to just before any of its creates, makes nothing twice', async () => {
    for (const activity of ['createVolume', 'createServer', 'createAddress']) {
      const built = await applyUntilReady(t, serverSpec('db', WITH_PARTS));
      const { serverId, volumeId } = await resetUntil('server/db', taskThatScheduled(activity));
      assert.deepEqual([serverId, volumeId], [built.serverId, built.volumeId], activity);
      await deleteToNothing(t, 'server/db');
    }
  });

  it('leaves a history that replays, although it brought back applies and signals in one task', async () => {
    const spec = (drainTimeout) => serverSpec('db', {}, { drainTimeout });
    await applyUntilReady(t, spec('1m'));
    await t.muster.apply(spec('2m'));
    await t.muster.pause('server/db');
    await t.until('server/db', ({ paused }) => paused);
    await resetUntil('server/db', taskThatScheduled('awaitBuild'), ({ paused }) => paused);
    await t.worker.stop();
    await t.startWorker({ inProcess: true });
    await t.muster.resume('server/db');
    await t.until('server/db', 'Ready');
    await deleteToNothing(t, 'server/db');
  });

  it('waits for a create that the run before it had on its way', async () => {
    const hold = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'), { times: 1 });
    await t.muster.apply(serverSpec('early', {}, { settle: '10m' }));
    await eventually(() => hold.held === 1);
    await resetWorkflow(t.temporal, 'server/early', taskThatScheduled('createServer'));
    await t.until('server/early', (it) => it.phase === 'Ready' || failing('HistoryOutdated')(it));
    hold.release();
    await t.until('server/early', 'Ready');
    assert.equal(t.cloud.proxy.count(SERVER_CREATE), 1);
    await deleteToNothing(t, 'server/early');
  });

  it('does not bring back the --replace that a server was started with', async () => {
    const spec = (revision) => serverSpec('db', { userData: revision }, { settle: SAFE_SETTLE });
    await t.muster.apply(spec('first'), { replace: true });
    await t.until('server/db', 'Ready');
    const { runId } = await t.temporal.workflow.getHandle('server/db').describe();
    await t.temporal.workflow.getHandle('server/db').terminate();
    await t.muster.apply(spec('second'), { replace: true });
    await t.until('server/db', 'Ready');

    const untouched = await markUntouched(t);
    await t.temporal.workflow.getHandle('server/db').terminate();
    await resetWorkflow(t.temporal, 'server/db', undefined, runId);
    await untilUntouched(t, untouched, 'server/db', failing('ReplaceRequired'));
    await deleteToNothing(t, 'server/db');
  });

  for (const [when, pick] of [
    ['its start', undefined],
    ['the start of its attempt', taskThatScheduled('resolveServer')],
  ] as const) {
    it(`of a server to ${when} does not turn a --replace that it withdraws into a change in place`, async () => {
      const spec = (revision) => serverSpec('db', { metadata: { revision } }, { settle: SAFE_SETTLE });
      const revisions = async () => (await t.cloud.servers()).map(({ id, metadata }) => [id, metadata.revision]);
      const first = await applyUntilReady(t, spec('first'));
      const reads = t.cloud.proxy.on({ service: 'compute', method: 'GET' }, fault.hold('before'));
      await resetWorkflow(t.temporal, 'server/db', pick);
      await t.muster.apply(spec('second'), { replace: true });
      reads.release();
      await t.until('server/db', (it) => it.phase === 'Ready' || failing('ReplaceRequired')(it));
      assert.deepEqual(await revisions(), [[first.serverId, 'first']]);

      await t.muster.apply(spec('second'), { replace: true });
      const second = await t.until('server/db', (it) => it.phase === 'Ready' && it.serverId !== first.serverId);
      assert.deepEqual(await revisions(), [[second.serverId, 'second']]);
      await deleteToNothing(t, 'server/db');
    });
  }

  it('does not bring back the --replace that a host was started with', async () => {
    const spec = hostSpec(t.cloud, 'h');
    const ref = refOf(spec);
    await t.muster.apply(spec, { replace: true });
    await t.until(ref, 'Ready');
    const { runId } = await t.temporal.workflow.getHandle(ref).describe();
    await t.temporal.workflow.getHandle(ref).terminate();
    await t.muster.apply({ ...spec, image: { ...IMAGE, url: `${IMAGE.url}.2` } }, { replace: true });
    await t.until(ref, 'Ready');

    const untouched = await markUntouched(t);
    await t.temporal.workflow.getHandle(ref).terminate();
    await resetWorkflow(t.temporal, ref, undefined, runId);
    await untilUntouched(t, untouched, ref, failing('ReplaceRequired'));
    await deleteToNothing(t, ref);
  });
});
