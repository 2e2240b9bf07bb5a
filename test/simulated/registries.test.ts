import assert from 'node:assert/strict';
import net from 'node:net';
import { freePort } from '../../common/ports.js';
import type { Registry } from '../../workers/index.js';
import { editServers } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { deleteToNothing, serverNames } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster, untilProblem } from '../support/suite.js';
import { listen, startWebhook } from '../support/webhook.js';

const TOKEN = 'Bearer planted-hook-token';

describe('registration', () => {
  const members = new Map<string, unknown>();
  const inventory: Registry = {
    async register({ name, pool }, options) {
      if (options.rack === 'full') throw Object.assign(new Error('The rack is full.'), { nonRetryable: true });
      members.set(name, { pool, ...options });
    },
    async deregister({ name }) {
      if (members.delete(name)) return 'not-yet';
    },
  };
  let t: TestMuster;
  shareMuster((started) => (t = started), {
    cloud: { target: 'simulator' },
    workerOptions: { registries: { inventory }, env: { no_proxy: '*' } },
  });
  before(() => t.secrets.write('hook', `${TOKEN}\n`));

  it('repeats a webhook under one key, and keeps the server until it has drained', async () => {
    const answers = { ready: 503, remove: 409 };
    const hook = await startWebhook(answers);
    await t.muster.apply(serverSpec('web', { register: hook.register }));
    await eventually(() => hook.calls.length > 0);
    answers.ready = 204;
    const { serverId } = await t.until('server/web', 'Ready');

    assert.ok(hook.calls.length > 1);
    for (const { body, headers } of hook.calls) {
      assert.deepEqual(body, { event: 'ready', name: 'web', cloud: 'test', serverId, addresses: [] });
      assert.deepEqual([headers.authorization, headers['idempotency-key']], [TOKEN, `${serverId}:ready`]);
    }

    await t.muster.delete('server/web');
    await t.until('server/web', ({ step }) => step?.includes('drain'));
    assert.deepEqual([await serverNames(t), t.cloud.proxy.writes().length], [['web'], 1]);
    answers.remove = 200;
    await deleteToNothing(t, 'server/web');
    assert.equal(hook.calls.at(-1)?.headers['idempotency-key'], `${serverId}:remove`);
    assert.equal((await t.muster.get('server/web')).kept, undefined);
  });

  it('deletes at the drain deadline, and says what is still registered', async () => {
    const hook = await startWebhook({ ready: 200, remove: 423 });
    await applyUntilReady(t, serverSpec('busy', { register: hook.register }, { drainTimeout: '500ms' }));
    await deleteToNothing(t, 'server/busy');
    const { kept } = await t.muster.get('server/busy');
    assert.match(`${kept?.[0]?.kind}: ${kept?.[0]?.note}`, /^webhook: It was still draining/);
  });

  it('leaves a member registered with delete --keep, also when its pool is not there to hear of it', async () => {
    const hook = await startWebhook();
    await applyUntilReady(t, poolSpec('left', 1, { register: hook.register }));
    await t.temporal.workflow.getHandle('pool/left').terminate();
    await t.muster.delete('server/left-0', { keep: true });
    const { kept } = await t.muster.wait('server/left-0', { for: 'deleted' });
    assert.deepEqual([kept?.map(({ kind }) => kind), hook.of('remove')], [['webhook', 'server'], []]);
    assert.deepEqual((await t.cloud.server(kept[1].id)).metadata, {});
    await t.cloud.deleteServer(kept[1].id);
  });

  it('rolls back when the webhook refuses, follows no redirect, and keeps the secret out of its words', async () => {
    const hook = await startWebhook({ ready: 307, remove: 404 });
    await t.muster.apply(serverSpec('unwelcome', { register: hook.register }, { maxAttempts: 1 }));
    const { problem } = await t.until('server/unwelcome', 'Failed');
    assert.deepEqual([problem?.reason, problem?.fault], ['RegistrationFailed', 'You sent ***']);
    assert.deepEqual([hook.of('ready').length, hook.of('remove').length], [1, 1]);
    await t.cloud.assertEmpty();
    assert.ok(![await t.histories(), ...t.logs()].join().includes('planted-hook-token'));
    await deleteToNothing(t, 'server/unwelcome');
  });

  it("tells a registry of the worker's of each member, and makes no server for one that it lacks", async () => {
    const custom = (name: string, rack: string) => ({ register: { custom: { [name]: { rack } } } });
    await t.muster.apply(serverSpec('lost', custom('constructor', 'r1')));
    assert.equal((await untilProblem(t, 'server/lost', 'RegistrationFailed')).phase, 'Blocked');
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.muster.apply(serverSpec('extra', custom('inventory', 'full'), { maxAttempts: 1 }));
    await applyUntilReady(t, poolSpec('ci', 2, custom('inventory', 'r1')));
    assert.equal((await t.until('server/extra', 'Failed')).problem?.fault, 'The rack is full.');
    const entry = { pool: 'ci', rack: 'r1' };
    assert.deepEqual(Object.fromEntries(members), { 'ci-0': entry, 'ci-1': entry });

    await Promise.all(['server/lost', 'server/extra'].map((ref) => t.muster.delete(ref)));
    await deleteToNothing(t, 'pool/ci');
    assert.equal(members.size, 0);
  });

  it('registers only once the port takes connections, and rolls back if it never does', async () => {
    const hook = await startWebhook({ ready: 200, remove: 200 });
    const tcpPort = await freePort();
    const template = (timeout: string) => ({
      networks: ['loopback-net'],
      readiness: { tcpPort, timeout },
      register: hook.register,
    });
    await t.muster.apply([
      serverSpec('deaf', template('300ms'), { maxAttempts: 1 }),
      serverSpec('late', template('5m')),
    ]);
    const { problem } = await t.until('server/deaf', 'Failed');
    assert.equal(problem?.reason, 'ReadinessTimeout');
    assert.match(problem.message, / of 127\.42\.0\.\d /);
    const { addresses } = await t.until('server/late', ({ step }) => step?.includes('TCP'));
    assert.deepEqual([await serverNames(t), hook.calls], [['late'], []]);

    const sshd = net.createServer((socket) => socket.destroy()).listen(tcpPort, addresses![0].address);
    closeAfterTest({ close: async () => sshd.close() });
    await t.until('server/late', 'Ready');
    assert.deepEqual(hook.of('ready')[0]?.body.addresses, addresses);
    await t.muster.delete('server/deaf');
    await deleteToNothing(t, 'server/late');
  });

  it('connects to no simulated address outside 127.0.0.0/8', async () => {
    // Were the guard to fail, this address would lead to the test's own listener, and to nobody else's machine.
    const outside = { 'loopback-net': [{ addr: '0.0.0.0', version: 4, 'OS-EXT-IPS:type': 'fixed' }] };
    t.cloud.proxy.on(
      { service: 'compute', method: 'GET' },
      editServers((server) => (server.addresses = outside)),
    );
    let connections = 0;
    const tcpPort = await listen(net.createServer((socket) => (connections++, socket.destroy())));
    await t.muster.apply(serverSpec('web', { networks: ['loopback-net'], readiness: { tcpPort } }));
    const { problem } = await t.until('server/web', 'Blocked');
    assert.match(`${problem?.message} ${problem?.remedy}`, /^Muster does not connect to 0\.0\.0\.0: .*loopback-net/);
    assert.deepEqual([connections, t.cloud.proxy.creates().length], [0, 1]);
    await deleteToNothing(t, 'server/web');
  });
});

describe('a registry that the workers no longer have', () => {
  it('holds up a delete only until drainTimeout, and delete --keep not at all', async () => {
    const inventory = { register: async () => {}, deregister: async () => {} };
    const t = await startMuster({ workerOptions: { registries: { inventory } } });
    const spec = (name) => serverSpec(name, { register: { custom: { inventory: {} } } }, { drainTimeout: '500ms' });
    await Promise.all([applyUntilReady(t, spec('kept')), applyUntilReady(t, spec('gone'))]);
    await t.worker.stop();
    await t.startWorker({ inProcess: true, registries: {} });

    await Promise.all([t.muster.delete('server/gone'), t.muster.delete('server/kept', { keep: true })]);
    const [gone, kept] = await Promise.all([t.until('server/gone', 'Deleted'), t.until('server/kept', 'Deleted')]);
    assert.match(gone.kept![0].note!, /no registry named inventory/);
    assert.deepEqual([kept.kept!.map(({ kind }) => kind), await serverNames(t)], [['inventory', 'server'], ['kept']]);
  });
});
