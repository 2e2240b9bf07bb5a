import assert from 'node:assert/strict';
import { Muster } from '../../client/index.js';
import { ensureSearchAttributes } from '../../workers/search-attributes.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { failure, POOL, SERVER } from './samples.js';

describe('the SDK without a worker', () => {
  /** A namespace as a worker leaves it. */
  async function afterAWorker() {
    const t = await startMuster({ workers: 0 });
    await ensureSearchAttributes(t.temporal);
    return t;
  }

  it('says that none has run yet in a new namespace', async () => {
    const { muster } = await startMuster({ workers: 0 });
    assert.match((await failure(muster.apply(SERVER), 'NoWorker')).message, /No worker has run in namespace/);
    assert.match((await failure(muster.list(), 'NoWorker')).nextStep, /muster worker/);
  });

  it('names a namespace that does not exist', async () => {
    const { env } = await startMuster({ workers: 0 });
    const muster = await Muster.connect({ address: env.TEMPORAL_ADDRESS, namespace: 'absent' });
    const error = await failure(muster.get('server/web'), 'TemporalError').finally(() => muster.close());
    assert.match(error.message, /has no namespace absent/);
  });

  it('starts, lists and signals, and gives up on whatever needs an answer', async () => {
    const { muster, temporal } = await afterAWorker();
    assert.deepEqual(await muster.apply(SERVER), [{ ref: 'server/web', outcome: 'created' }]);
    await muster.pause('server/web');
    const { ref, cloud, phase, live } = await eventually(async () => (await muster.list())[0]);
    assert.deepEqual([ref, cloud, phase, live], ['server/web', 'test', 'Provisioning', false]);
    assert.deepEqual(await muster.list({ cloud: "x' OR MusterCloud != 'x" }), []);

    const calls = [muster.get(ref), muster.wait(ref), muster.apply(SERVER), muster.orphans('test', { delete: true })];
    await Promise.all(calls.map((call) => failure(call, 'NoWorker')));
    // The report must not be left for the next worker to run.
    await eventually(async () => (await temporal.workflow.count("ExecutionStatus = 'Running'")).count === 1);
  });

  it('reports a terminated workflow as such, until it is applied again', async () => {
    const { muster, temporal } = await afterAWorker();
    const phases = async () => (await muster.list()).map(({ phase }) => phase).join();
    await muster.apply(SERVER);
    await temporal.workflow.getHandle('server/web').terminate();

    for (const verb of ['get', 'explain', 'wait', 'pause', 'delete'])
      await failure(muster[verb]('server/web'), 'Terminated');
    await failure(muster.wait('server/web', { for: 'deleted' }), 'Terminated');
    await eventually(async () => (await phases()) === 'Terminated');
    assert.equal((await muster.apply(SERVER))[0].outcome, 'created');
    await eventually(async () => (await phases()) === 'Provisioning');
  });

  it('starts nothing if a spec is invalid or a name clashes', async () => {
    const { muster } = await afterAWorker();
    await muster.apply([POOL, { ...SERVER, name: 'db-1' }, { ...SERVER, name: 'app-old-1' }]);
    await eventually(async () => (await muster.list()).length === 3);

    await failure(muster.apply([SERVER, { ...POOL, replicas: -1 }]), 'InvalidSpec');
    assert.match((await failure(muster.apply([SERVER, { ...SERVER, name: 'ci-9' }]), 'Refused')).message, /pool\/ci/);
    assert.match((await failure(muster.apply([SERVER, { ...POOL, name: 'db' }]), 'Refused')).message, /server\/db-1/);
    await failure(muster.get('server/web'), 'NotFound');
    assert.equal((await muster.apply({ ...POOL, name: 'app' }))[0].outcome, 'created');
  });

  it('checks its arguments', async () => {
    const { muster } = await afterAWorker();
    const calls = [muster.get('web'), muster.scale('server/web', 1), muster.scale('pool/ci', 10_001)];
    await Promise.all(calls.map((call) => failure(call, 'InvalidArgument')));
    await failure(muster.delete('pool/absent'), 'NotFound');
    assert.equal((await muster.wait('pool/absent', { for: 'deleted' })).phase, 'Deleted');
  });

  it('ends a wait when it is closed', async () => {
    const { muster } = await afterAWorker();
    await muster.apply(SERVER);
    await Promise.all([failure(muster.wait('server/web'), 'Aborted'), muster.close()]);
  });
});
