import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { freePort } from '../../common/ports.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { DIST } from '../support/muster-process.js';
import { get, poolSpec, serverSpec, succeed } from './support.js';

describe('A running worker', () => {
  it('leaves no create unknown when two are restarted in turn during a ramp of 100', async () => {
    const maxCreates = 3;
    const t = await startMuster({ workers: 2, workerOptions: { maxCreates, auditInterval: '30s' } });
    const holdCreates = () => t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'));
    let hold = holdCreates();
    // A create left unknown before it reached the cloud would hold the pool up for this long.
    await t.muster.apply(poolSpec('ci', 100, { settle: '1h' }));

    for (const worker of [...t.workers]) {
      await eventually(() => hold.held === 2 * maxCreates); // so each worker has some in flight
      let hasStopped = false;
      const stopped = worker.stop().finally(() => (hasStopped = true));
      await eventually(() => worker.output().includes('Worker stopping'));
      while (!hasStopped) {
        const released = hold;
        hold = holdCreates();
        released.release();
        // A stopping worker still sends a create that it had taken but not begun, and cannot stop while that is held.
        await eventually(() => hasStopped || hold.held > maxCreates);
      }
      assert.equal(await stopped, 0);
      await t.startWorker();
    }
    hold.release();

    await t.until('pool/ci', ({ replicas }) => replicas?.ready === 100, { timeoutMs: 180_000 });
    const answers = t.cloud.proxy.requests(SERVER_CREATE).map(({ status }) => status);
    assert.deepEqual(answers, Array(100).fill(202), 'each create was sent once, and its worker heard the answer');
    assert.equal((await t.cloud.servers()).length, 100);
  });

  it('outlives an outage of Temporal, healthy but not ready', async () => {
    const port = await freePort();
    const t = await startMuster({ ownTemporal: true, workerOptions: { port } });
    assert.deepEqual(await get(port, '/readyz'), { status: 200, text: 'ok\n' });

    await t.killTemporal();
    assert.deepEqual(await get(port, '/readyz'), { status: 503, text: 'Temporal is unreachable\n' });
    assert.equal((await get(port, '/healthz')).status, 200);
    assert.match((await get(port, '/metrics')).text, /^muster_temporal_up 0$/m);

    await t.restartTemporal();
    await eventually(async () => (await get(port, '/readyz')).status === 200);
    await eventually(() => t.muster.apply(serverSpec('web')));
    await t.until('server/web', 'Ready');
    assert.equal(t.workers.length, 1);
  });

  it("reports each pool's leased and idle members, its waiting leases, and the time to a machine", async () => {
    const port = await freePort();
    const t = await startMuster({ processes: true, workerOptions: { port } });
    await t.muster.apply(poolSpec('ci', 3));
    await t.muster.lease('holds', { pool: 'ci', count: 2 });
    await t.muster.lease('waits', { pool: 'ci', count: 2, detach: true });
    const expected = [
      /^muster_pool_leased\{.*pool="ci".* 2$/m,
      /^muster_pool_idle\{.*pool="ci".* 1$/m,
      /^muster_pool_waiting_leases\{.*pool="ci".* 1$/m,
      /^muster_time_to_lease_count\{.*pool="ci".* 1$/m,
      /^muster_resources\{kind="Lease",phase="Waiting".* 1$/m,
    ];
    await eventually(async () => {
      const { text } = await get(port, '/metrics');
      for (const line of expected) assert.match(text, line);
      return true;
    });
  });

  it("counts a member's failure once, by pool, and ends the gauges of what has been deleted", async () => {
    const port = await freePort();
    const t = await startMuster({ processes: true, workerOptions: { port } });
    const lines = async (name: string) =>
      (await get(port, '/metrics')).text.split('\n').filter((line) => line.startsWith(name));
    t.cloud.simulator!.failNextBuilds(1);
    await t.muster.apply(poolSpec('ci', 1, { backoff: { initial: '300ms' } }));
    await t.until('pool/ci', 'Ready');
    await eventually(async () => (await lines('muster_quota_used')).some((line) => /"instances".* 1$/.test(line)));

    const [failures, ...others] = await lines('muster_failures_total');
    assert.match(failures, /pool="ci",reason="BuildFailed".* 1$/);
    assert.deepEqual(others, []);
    assert.ok((await lines('muster_time_to_ready_count')).every((line) => line.includes('pool="ci"')));
    await eventually(async () =>
      (await lines('muster_pool_members')).some((line) => /pool="ci",state="ready".* 1$/.test(line)),
    );

    await t.muster.delete('pool/ci');
    await eventually(async () => [...(await lines('muster_quota_')), ...(await lines('muster_pool_'))].length === 0);
  });

  it('stops when told to, although Temporal is down', async () => {
    const t = await startMuster({ ownTemporal: true });
    await t.killTemporal();
    assert.equal(await t.worker.stop(), 0);
    assert.match(t.logs().at(-1)!, /Worker stopped/);
  });

  it('keeps its last lines in order when the machine is too busy to write them', async () => {
    const program = `
      const { createLogger } = await import(${JSON.stringify(pathToFileURL(join(DIST, 'workers', 'logging.js')))});
      const log = createLogger({});
      (await import('node:crypto')).pbkdf2('', '', 5e5, 64, 'sha512', () => {});
      log.warn('Gave up');
      log.info('Stopped');
      process.exit();`;
    const env = { UV_THREADPOOL_SIZE: '1' };
    const printed = await succeed(process.execPath, ['--input-type=module', '-e', program], { env });
    assert.deepEqual(printed.match(/Gave up|Stopped/g), ['Gave up', 'Stopped']);
  });

  it('is not ready while it drains, and does not share its port', async () => {
    const port = await freePort();
    const t = await startMuster({ processes: true, workerOptions: { port } });
    const second = await t.cli(['worker', '--listen', `${port}`]);
    assert.equal(second.code, 1);
    assert.match(second.stderr, /^.*EADDRINUSE.*127\.0\.0\.1.*--listen\.\n$/);

    const hold = t.cloud.proxy.on(SERVER_CREATE, fault.hold('after'));
    await t.muster.apply(serverSpec('web'));
    await eventually(() => hold.held === 1);
    const stopped = t.worker.stop();
    await eventually(async () => (await get(port, '/readyz')).text === 'stopping\n');
    assert.equal((await get(port, '/healthz')).status, 200);
    hold.release();
    assert.equal(await stopped, 0);
  });

  it('logs a failed attempt as one JSON line, without a stack trace', async () => {
    const t = await startMuster({ processes: true });
    const server = { image: 'absent', flavor: 'tiny', networks: [] };
    await t.muster.apply(serverSpec('web', { server }));
    await t.until('server/web', 'Backoff');
    await t.worker.stop();

    const loud = t
      .logs()
      .map((line) => JSON.parse(line))
      .filter(({ level }) => level !== 'info');
    assert.deepEqual(
      loud.map(({ workflowId, reason, stack }) => ({ workflowId, reason, stack })),
      [{ workflowId: 'server/web', reason: 'ImageNotFound', stack: undefined }],
    );
  });
});
