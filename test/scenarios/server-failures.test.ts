import assert from 'node:assert/strict';
import { editServers, SERVER_READS } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import {
  assertNothingRemains,
  logLines,
  provision,
  readyServer,
  remove,
  SERVER_DELETE,
  untilProblem,
} from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

const HIDDEN_IMAGE_ID = '22222222-2222-4222-8222-222222222222';

describe('a server that fails', () => {
  it('reserves nothing over ten tries at a missing image, and comes up when the image does', async () => {
    const t = await startMuster({ quota: { cores: 2 } });
    const backoff = { initial: '50ms', max: '200ms' };
    await t.muster.apply(serverSpec('web', { image: 'late-image' }, { backoff }));
    const { problem } = await t.until('server/web', ({ failures }) => failures.ImageNotFound >= 10);
    assert.equal(problem.reason, 'ImageNotFound');
    assert.match(problem.message, /late-image/);
    await assertNothingRemains(t);

    const lines = await eventually(() => logLines(t, 'web').length >= 10 && logLines(t, 'web').slice(0, 10));
    for (const [index, { level, reason, count, nextDelayMs, msg }] of lines.entries()) {
      assert.deepEqual([level, reason, count], ['warn', 'ImageNotFound', index + 1]);
      const fullMs = Math.min(200, 50 * 2 ** index);
      assert.ok(nextDelayMs >= fullMs * 0.75 && nextDelayMs <= fullMs, `delay ${index + 1} is ${nextDelayMs} ms`);
      assert.match(msg, /repeats until it is corrected/);
    }

    const imageId = await t.cloud.addImage('late-image');
    assert.equal((await readyServer(t, 'web')).image.id, imageId);
    const status = await t.status('server/web');
    assert.deepEqual([status.failures, status.problem], [{}, undefined]);

    // The last core of the two, so one leaked reservation would keep it waiting.
    const hidden = await provision(t, serverSpec('hidden', { image: HIDDEN_IMAGE_ID }));
    assert.equal(hidden.image.id, HIDDEN_IMAGE_ID);
    assert.equal(t.cloud.proxy.creates().length, 2);
  });

  it("shows Nova's fault, removes the ERROR server before the next try, and stops at maxAttempts", async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const secondCreate = proxy.on(SERVER_CREATE, fault.hold('before'), { skip: 1 });
    await t.muster.apply(serverSpec('web', { flavor: 'unschedulable' }, { maxAttempts: 2 }));

    await eventually(() => secondCreate.held === 1);
    assert.deepEqual(await t.cloud.servers(), []);
    const retrying = await t.status('server/web');
    assert.deepEqual([retrying.phase, retrying.failures], ['Provisioning', { BuildFailed: 1 }]);
    assert.match(retrying.problem.fault, /No valid host was found/);
    secondCreate.release();

    const failed = await t.until('server/web', 'Failed');
    assert.deepEqual([failed.failures, failed.problem.nextAttemptAt], [{ BuildFailed: 2 }, undefined]);
    await assert.rejects(t.muster.wait('server/web'), { code: 'Failed' });
    await assertNothingRemains(t);
    assert.equal(proxy.creates().length, 2);
    assert.match(logLines(t, 'web')[0].fault, /No valid host was found/);

    await t.muster.retry('server/web');
    await t.until('server/web', ({ phase, failures }) => phase === 'Failed' && failures.BuildFailed === 4);
    await provision(t, serverSpec('web'));
    assert.equal(proxy.creates().length, 5);
  });

  it('takes a 500 from Nova for an outage, and deletes nothing however long it lasts', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const running = await provision(t, serverSpec('running'));
    let down = false;
    const body = { computeFault: { code: 500, message: 'Unexpected API Error.' } };
    proxy.on({ service: 'compute' }, ({ method }) => {
      if (down) return fault.answer(500, body);
      // Nova fails right after it has taken the create, so the build timeout passes without one good read.
      down = method === 'POST';
    });
    await t.muster.apply(serverSpec('building', {}, { buildTimeout: '1s' }));
    await eventually(() => down);
    await t.muster.apply(serverSpec('new'));

    for (const name of ['running', 'building', 'new']) {
      const { problem } = await untilProblem(t, name, 'CloudUnavailable');
      assert.match(problem.fault, /Unexpected API Error/);
    }
    await eventually(async () => (await t.cloud.servers()).every(({ status }) => status === 'ACTIVE'));
    proxy.clear();

    await t.until('server/running', ({ problem }) => !problem);
    assert.equal((await readyServer(t, 'running')).id, running.id);
    await Promise.all([readyServer(t, 'building'), readyServer(t, 'new')]);
    assert.deepEqual([proxy.creates().length, proxy.count(SERVER_DELETE)], [3, 0]);
  });

  it('gives up a build that a good read still shows in BUILD after buildTimeout', async () => {
    const t = await startMuster();
    const stillBuilding = editServers((server) => server.status === 'ACTIVE' && (server.status = 'BUILD'));
    t.cloud.proxy.on(SERVER_READS, stillBuilding);
    await t.muster.apply(serverSpec('web', {}, { buildTimeout: '1s', maxAttempts: 1 }));
    await untilProblem(t, 'web', 'BuildTimeout', 'Failed');
    await assertNothingRemains(t);
    assert.equal((await remove(t, 'web')).phase, 'Deleted');
  });
});
