import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { audits, idsByName, peakServers, SERVER_DELETE, SERVER_LIST } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';

async function steadyPool(t: TestMuster, replicas: number, policy = {}) {
  await t.muster.apply(poolSpec('ci', replicas, {}, policy));
  await t.muster.wait('pool/ci');
  t.cloud.proxy.resetLog();
  return idsByName(t);
}

const replaced = (t: TestMuster, before: Record<string, string>, name: string) =>
  eventually(async () => {
    const { [name]: id } = await idsByName(t);
    return id !== undefined && id !== before[name] && (await t.status('pool/ci')).phase === 'Ready';
  });

describe("a pool's health", () => {
  it('waits for an ERROR to heal, leaves a stopped member alone, and replaces one that is gone', async () => {
    const t = await startMuster();
    const ids = await steadyPool(t, 3);

    await t.cloud.setServerState(ids['ci-0'], 'error');
    assert.equal((await t.until('pool/ci', 'Degraded')).problem?.reason, 'ServerError');
    await t.cloud.setServerState(ids['ci-0'], 'active');
    await t.until('pool/ci', 'Ready');

    await t.muster.apply(poolSpec('ci', 3, {}, { unhealthyAfter: '1ms' }));
    await t.cloud.serverAction(ids['ci-1'], { 'os-stop': null });
    await t.until('pool/ci', ({ problem }) => problem?.reason === 'ServerStopped');
    await audits(t, 2);
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await t.cloud.serverAction(ids['ci-1'], { 'os-start': null });

    await t.cloud.deleteServer(ids['ci-2']);
    await replaced(t, ids, 'ci-2');
    assert.equal(t.cloud.proxy.writes().length, 1);
  });

  it('holds off while too many are in ERROR, and otherwise replaces one at a time', async () => {
    const t = await startMuster();
    const ids = await steadyPool(t, 10);
    for (const name of ['ci-1', 'ci-4', 'ci-7']) await t.cloud.setServerState(ids[name], 'error');
    const { problem } = await t.until('pool/ci', (status) => status.problem?.reason === 'TooManyUnhealthy');
    assert.match(problem!.message, /3 of 10/);

    await t.muster.apply(poolSpec('ci', 10, {}, { unhealthyAfter: '1ms' }));
    await audits(t, 3);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.cloud.setServerState(ids['ci-7'], 'active');
    await replaced(t, ids, 'ci-1');
    await replaced(t, ids, 'ci-4');
    assert.deepEqual(peakServers(t, 10), { peak: 10, trough: 9 });
    assert.equal((await idsByName(t))['ci-7'], ids['ci-7']);
  });

  it('backs off when the replacement fails too, until asked to retry', async () => {
    const t = await startMuster();
    const first = await steadyPool(t, 1, { unhealthyAfter: '1ms', backoff: { initial: '1h' } });
    await t.cloud.setServerState(first['ci-0'], 'error');
    await replaced(t, first, 'ci-0');

    const second = await idsByName(t);
    await t.cloud.setServerState(second['ci-0'], 'error');
    await t.until('pool/ci', 'Degraded');
    await audits(t, 3);
    assert.deepEqual(await idsByName(t), second);

    await t.muster.retry('pool/ci');
    await replaced(t, second, 'ci-0');
  });

  it('neither creates nor deletes on a 404 to everything, an empty list, or swapped credentials', async () => {
    const t = await startMuster();
    const ids = await steadyPool(t, 3, { unhealthyAfter: '1ms' });
    const { proxy } = t.cloud;
    const notFound = { itemNotFound: { code: 404, message: 'Instance could not be found.' } };
    const emptyList = () => proxy.on(SERVER_LIST, fault.answer(200, { servers: [] }));
    const lies = {
      'a 404 page': () => proxy.on({ service: 'compute' }, fault.answer(404)),
      "Nova's own 404": () => proxy.on({ service: 'compute' }, fault.answer(404, notFound)),
      'an empty list': emptyList,
      'an empty list, and a 404 for each id': () => {
        proxy.on({ service: 'compute', path: /^\/servers\/[0-9a-f-]{36}$/ }, fault.answer(404, notFound));
        emptyList();
      },
    };
    for (const [name, tell] of Object.entries(lies)) {
      tell();
      await t.until('pool/ci', ({ problem }) => problem?.reason === 'CloudUnavailable');
      await t.muster.retry('server/ci-0');
      await audits(t, 2);
      proxy.clear();
      await t.until('pool/ci', ({ phase, problem }) => phase === 'Ready' && !problem);
      assert.deepEqual(proxy.writes(), [], name);
    }

    const restore = await t.cloud.editClouds((clouds) => void (clouds.test = clouds.other));
    assert.equal((await t.until('pool/ci', 'Blocked')).problem?.reason, 'ScopeChanged');
    await t.muster.scale('pool/ci', 4);
    // A pool that has heard of it only from a member starts the new one, which then meets it itself.
    const triedTwice = async (ref: string) => (await t.status(ref)).failures.ScopeChanged! >= 2;
    await eventually(async () => (await triedTwice('pool/ci')) || triedTwice('server/ci-3'));
    assert.deepEqual(proxy.writes(), []);

    await restore();
    await t.until('pool/ci', 'Ready');
    const { 'ci-3': added, ...others } = await idsByName(t);
    assert.ok(added);
    assert.deepEqual(others, ids);
    assert.equal(proxy.count(SERVER_DELETE), 0);
  });
});
