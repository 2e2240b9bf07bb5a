import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { CancelledFailure } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import type { LeaseStatus } from '../../client/index.js';
import { leaseChangedSignal } from '../../protocol/lease.js';
import { eventually } from '../support/eventually.js';
import { assertUntouched, untilServers } from '../support/leases.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import type { TestMuster } from '../support/muster.js';
import { LONG } from '../support/pools.js';
import { scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster } from '../support/suite.js';
import { terminate } from '../support/temporal-runs.js';

describe("withLease in a user's workflow", () => {
  let t: TestMuster;
  let workflowBundle: { code: string };
  shareMuster((started) => (t = started), AUDITED);
  before(async () => {
    const supportFile = (name: string) => fileURLToPath(new URL(`../support/${name}.ts`, import.meta.url));
    workflowBundle = await bundleWorkflowCode({
      workflowsPath: supportFile('holder-workflow'),
      workflowInterceptorModules: [supportFile('slow-holder')],
      logger: new DefaultLogger('WARN'),
    });
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 2 }));
  });
  beforeEach(async () => {
    const connection = await NativeConnection.connect({ address: t.env.TEMPORAL_ADDRESS });
    // With no cache, each task replays the whole history, as after a restart of the user's worker.
    const worker = await Worker.create({
      connection,
      namespace: t.namespace,
      taskQueue: 'user',
      workflowBundle,
      maxCachedWorkflows: 0,
    });
    const running = worker.run();
    closeAfterTest({ close: () => (worker.shutdown(), running.then(() => connection.close())) });
  });

  const start = (name: string, options = {}) =>
    t.temporal.workflow.start('holdUntilTold', {
      workflowId: name,
      taskQueue: 'user',
      args: [{ pool: 'ci', name, ...options }],
    });
  async function hold(name: string, options = {}) {
    const user = await start(name, options);
    return { user, held: await eventually(() => user.query<LeaseStatus | undefined>('held'), LONG) };
  }
  async function assertReleased({ ref }: Pick<LeaseStatus, 'ref'>) {
    assert.equal((await t.muster.wait(ref, { for: 'deleted', ...LONG })).ended, 'released');
    await untilServers(t, 0);
  }
  const failsWith = (type: string, message: RegExp) => (error) => {
    assert.equal(error.cause.type, type);
    assert.match(error.cause.message, message);
    return true;
  };

  it('renews its machines, and releases them when it returns', async () => {
    const { user, held } = await hold('returns', { count: 2, ttl: '12s' });
    await eventually(() => Date.now() > Date.parse(held.expiresAt!));
    await assertUntouched(t, held);
    await user.signal('finish', 'well');
    assert.equal(await user.result(), 2);
    await assertReleased(held);
  });

  it('releases them when it fails', async () => {
    const { user, held } = await hold('fails');
    await user.signal('finish', 'fail');
    await assert.rejects(user.result(), ({ cause }) => cause.message === 'The job failed');
    await assertReleased(held);
  });

  it('releases them when it is terminated, and gives up its place when it is cancelled', async () => {
    const { user, held } = await hold('holds', { count: 2, ttl: 0 });
    const waiter = await start('waits');
    await eventually(async () => (await t.muster.get('lease/waits')).queued);
    await waiter.cancel();
    await assert.rejects(waiter.result(), ({ cause }) => cause instanceof CancelledFailure);
    await user.terminate();
    await Promise.all([assertReleased(held), assertReleased({ ref: 'lease/waits' })]);
  });

  it('releases them when it is cancelled', async () => {
    const { user, held } = await hold('cancelled');
    await user.cancel();
    await assert.rejects(user.result(), ({ cause }) => cause instanceof CancelledFailure);
    await assertReleased(held);
  });

  it('can use a name again at once', async () => {
    const args = [{ pool: 'ci', name: 'twice' }];
    const uids = await t.temporal.workflow.execute('holdTwice', { workflowId: 'twice', taskQueue: 'user', args });
    assert.equal(new Set(uids).size, 2);
    await assertReleased({ ref: 'lease/twice' });
  });

  it('leaks nothing if it ends while its lease is terminated', async () => {
    const { user, held } = await hold('missed', { ttl: 0 });
    await terminate(t.temporal, held.ref);
    await user.signal('finish', 'well');
    await user.result();
    await eventually(() => assertReleased(held).then(() => true), LONG);
  });

  it('leaks nothing if it goes on after its lease was started again in the middle of the release', async () => {
    const { user, held } = await hold('slow', { ttl: 0 });
    await terminate(t.temporal, held.ref);
    await user.signal('finish', 'go on');
    await eventually(() => assertReleased(held).then(() => true), LONG);
    await user.terminate();
  });

  it('keeps a lease that was started again, and leaks nothing if it is terminated afterwards', async () => {
    const { user, held } = await hold('outlived', { ttl: 0 });
    await terminate(t.temporal, held.ref);
    await eventually(async () => {
      const { events } = await user.fetchHistory();
      const signals = events!.map((event) => event.workflowExecutionSignaledEventAttributes?.signalName);
      return signals.filter((name) => name === leaseChangedSignal.name).length > 1;
    }, LONG);
    await assertUntouched(t, held);
    await user.terminate();
    await assertReleased(held);
  });

  it('has its machines deleted when it is terminated, even by a pool that reuses them', async () => {
    await applyUntilReady(t, scalingPoolSpec('reused', { max: 1, idleTimeout: '1h' }, {}, { reuse: true }));
    const { user, held } = await hold('killed', { pool: 'reused' });
    await user.terminate();
    await assertReleased(held);
  });

  it('fails if the lease is refused, and stops the body if the lease is lost', async () => {
    await assert.rejects((await start('big', { count: 3 })).result(), failsWith('LeaseRefused', /has a max of 2/));
    await assert.rejects(
      (await start('bad', { ttl: 'soon' })).result(),
      failsWith('LeaseRefused', /ttl is a duration/),
    );
    const { user } = await hold('lost');
    await t.muster.delete('pool/ci', { force: true });
    await assert.rejects(user.result(), failsWith('LeaseLost', /was deleted with --force/));
  });
});
