import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import {
  afterAudits,
  assertNothingRemains,
  createOf,
  readyServer,
  remove,
  SERVER_DELETE,
  serversNamed,
  untilProblem,
} from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

const patient = { backoff: { initial: '1h' } };

/** Pauses while a request is in flight, and lets that request go on once the pause has been taken. */
async function pauseDuring(t, spec, request) {
  const rule = t.cloud.proxy.on(request, fault.hold('before'), { times: 1 });
  await t.muster.apply(spec);
  await eventually(() => rule.held === 1);
  await t.muster.pause(`server/${spec.name}`);
  await t.until(`server/${spec.name}`, ({ paused }) => paused);
  rule.release();
}

describe("a server's controls", () => {
  it('pause lets the request in flight and an undo finish, and starts nothing until resume', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    await pauseDuring(t, serverSpec('resolving'), { service: 'image', path: '/images' });
    await pauseDuring(t, serverSpec('creating'), createOf('creating'));
    await pauseDuring(t, serverSpec('undoing', { flavor: 'unschedulable' }), SERVER_DELETE);
    await eventually(async () => (await serversNamed(t, 'undoing')).length === 0);
    await eventually(async () => (await t.reserved()).cores === 1);
    await afterAudits(t, 3);

    const created = proxy.creates().map(({ body }) => body.server.name);
    assert.deepEqual(created, ['creating', 'undoing']);
    await assert.rejects(t.muster.wait('server/resolving'), { code: 'Paused' });
    assert.equal((await t.reserved()).cores, 1, 'only the server that was created holds quota');

    await remove(t, 'undoing');
    for (const name of ['resolving', 'creating']) {
      await t.muster.resume(`server/${name}`);
      await readyServer(t, name);
    }
    assert.deepEqual([proxy.creates().length, await t.reserved()], [3, {}]);
  });

  it('retry and delete cut a backoff short, and a pause gives no attempt beyond maxAttempts', async () => {
    const t = await startMuster();
    await t.muster.apply([serverSpec('web', { image: 'late' }, patient), serverSpec('db', { image: 'no' }, patient)]);
    const { problem } = await untilProblem(t, 'web', 'ImageNotFound', 'Backoff');
    assert.ok(Date.parse(problem.nextAttemptAt) - Date.parse(problem.since) >= 45 * 60_000);
    await t.cloud.addImage('late');
    await t.muster.retry('server/web');
    await readyServer(t, 'web');
    await untilProblem(t, 'db', 'ImageNotFound', 'Backoff');
    await t.muster.pause('server/db');
    assert.equal((await t.until('server/db', ({ paused }) => paused)).problem.nextAttemptAt, undefined);
    await Promise.all([remove(t, 'db'), remove(t, 'web')]);

    const undo = t.cloud.proxy.on(SERVER_DELETE, fault.hold('before'));
    await t.muster.apply(serverSpec('last', { flavor: 'unschedulable' }, { maxAttempts: 1 }));
    await eventually(() => undo.held === 1);
    await t.muster.pause('server/last');
    await t.muster.resume('server/last');
    await t.status('server/last');
    undo.release();
    assert.deepEqual((await t.until('server/last', 'Failed')).failures, { BuildFailed: 1 });
    await assertNothingRemains(t);
  });
});
