import assert from 'node:assert/strict';
import { POOL, SERVER } from '../client/samples.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';

/** Runs a command line, with any specs on standard input, and checks its exit code. */
async function run(t, line, { code = 0, specs = [] } = {}) {
  const result = await t.cli(line.split(' '), { input: JSON.stringify(specs) });
  assert.equal(result.code, code, `muster ${line}\n${result.stdout}${result.stderr}`);
  assert.doesNotMatch(result.stderr, /^\s+at /m);
  assert.ok(!(result.stdout + result.stderr).includes('\u001b'));
  return { ...result, json: line.includes('--json') && JSON.parse(result.stdout) };
}

describe('muster', () => {
  it('takes a server from apply to delete', async () => {
    const t = await startMuster({ quota: { cores: 8 } });
    const applied = await run(t, 'apply -f -', { specs: [SERVER] });
    assert.match(applied.stdout, /^server\/web +created +Ready\n$/);
    assert.match(applied.stderr, /\] server\/web +Ready/);
    const [server] = await t.cloud.servers();

    const [get, quota, refused] = await Promise.all([
      run(t, 'get server/web --json'),
      run(t, 'quota test --json'),
      run(t, 'apply -f -', { specs: [{ ...SERVER, server: { ...SERVER.server, flavor: 'small' } }], code: 2 }),
    ]);
    const { ref, phase, paused, failures, serverId } = get.json;
    assert.deepEqual([ref, phase, paused, failures, serverId], ['server/web', 'Ready', false, {}, server.id]);
    assert.deepEqual([quota.json.cores.limit, quota.json.cores.used], [8, 1]);
    assert.match(refused.stderr, /--replace/);

    assert.match((await run(t, 'delete server/web --yes')).stdout, /^server\/web +Deleted\n$/);
    await t.cloud.assertEmpty();
  });

  it('plans, scales and lists a pool, and gives it up', async () => {
    const t = await startMuster({ quota: { instances: 3 } });
    const [plan, applied] = await Promise.all([
      run(t, 'plan -f -', { specs: [{ ...POOL, name: 'big', replicas: 9 }], code: 1 }),
      run(t, 'apply -f - --detach --json', { specs: [{ ...POOL, replicas: 0 }] }),
    ]);
    assert.match(plan.stdout, /3 of 9 fit, limited by instances/);
    assert.deepEqual(applied.json, [{ ref: 'pool/ci', outcome: 'created' }]);

    assert.equal((await run(t, 'scale pool/ci 2 --json')).json.status.replicas.ready, 2);
    assert.match((await run(t, 'get pool/ci')).stdout, /2 of 2 ready[^]*server\/ci-0[^]*server\/ci-1/);
    const { stdout } = await run(t, 'delete pool/ci --yes --keep');
    assert.match(stdout, /no longer managed, but not removed\nLeft in the cloud:[^]*ci-0/);
    assert.equal((await t.cloud.servers()).length, 2);
  });

  it('does not call a deleted server "not removed" because its data volume stays', async () => {
    const t = await startMuster();
    const server = { ...SERVER.server, volumes: [{ name: 'data', sizeGb: 1 }] };
    await run(t, 'apply -f -', { specs: [{ ...SERVER, server }] });
    const { stdout } = await run(t, 'delete server/web --yes');
    assert.match(stdout, /^server\/web +Deleted +1 thing kept\nLeft in the cloud:\n +volume +web-data/);
    assert.deepEqual(await t.cloud.servers(), []);
  });

  it('finds and deletes what a terminated workflow left', async () => {
    const t = await startMuster();
    await t.muster.apply(SERVER);
    const { serverId } = await t.muster.wait('server/web');
    await t.temporal.workflow.getHandle('server/web').terminate();
    await eventually(async () => (await t.muster.list())[0].phase === 'Terminated');

    const [list, deleted] = await Promise.all([run(t, 'get'), run(t, 'orphans test --delete --json')]);
    assert.match(list.stdout, /server\/web +test +Terminated/);
    assert.deepEqual(
      deleted.json.orphans.map(({ id, deleted }) => [id, deleted]),
      [[serverId, true]],
    );
    await eventually(() => t.cloud.assertEmpty());
  });

  it('releases an orphaned node that it had only claimed, which is a success', async () => {
    const t = await startMuster();
    const { uuid } = await t.cloud.createNode();
    await t.muster.apply({
      ...SERVER,
      server: { ...SERVER.server, register: { ironic: { cloud: 'admin', node: uuid } } },
    });
    const { serverId } = await t.muster.wait('server/web');
    await t.temporal.workflow.getHandle('server/web').terminate();

    const { orphans } = (await run(t, 'orphans admin --delete --json')).json;
    assert.deepEqual(
      orphans.map(({ id, deleted, released }) => [id, deleted, released]),
      [
        [uuid, false, true],
        [serverId, true, undefined],
      ],
    );
    const { extra, instance_uuid } = await t.cloud.node(uuid);
    assert.deepEqual([extra, instance_uuid], [{}, null]);
  });

  it('keeps its exit code when its reader has gone, and stops watching', async () => {
    const t = await startMuster();
    await t.muster.apply(SERVER);
    const unread = async (line) => {
      const { child, ended } = t.startCli(line.split(' '));
      child.stdout.destroy();
      return (await ended).code;
    };
    assert.deepEqual(await Promise.all(['doctor nowhere', 'get', 'get server/web --watch'].map(unread)), [1, 0, 0]);
  });

  it('tells of a problem, and stops only the watching on Ctrl-C', async () => {
    const t = await startMuster();
    await t.muster.apply({ ...SERVER, server: { ...SERVER.server, image: 'no\u001b[2Jsuch' } });
    const waiting = t.startCli(['wait', 'server/web']);
    await waiting.printed(/ImageNotFound: .*next attempt in[^]*Remedy: /);
    const { code, stderr } = await waiting.end('SIGINT');
    assert.equal(code, 130);
    assert.match(stderr, /The work goes on\.\n.*muster wait server\/web/);
    assert.ok(!stderr.includes('\u001b'));

    const [explained, paused] = await Promise.all([run(t, 'explain server/web'), run(t, 'pause server/web --json')]);
    assert.match(explained.stdout, /Problem +ImageNotFound[^]*Remedy/);
    assert.deepEqual(paused.json, { ref: 'server/web', requested: 'pause' });

    const watching = t.startCli(['get', 'server/web', '--watch', '--json']);
    await watching.printed(/^\{"ref":"server\/web".*"paused":true.*\}\n/);
    await Promise.all([run(t, 'resume server/web'), run(t, 'retry server/web')]);
    await watching.printed(/"paused":false.*"ImageNotFound":[2-9]/);
  });

  it('exits 1 with the next step for an unknown cloud and a wrong password', async () => {
    const t = await startMuster();
    await t.cloud.editClouds((clouds) => (clouds.test.auth.password = 'wrong-hunter2'));
    const [applied, quota, doctor] = await Promise.all([
      run(t, 'apply -f -', { specs: [SERVER, { ...SERVER, name: 'db', cloud: 'nowhere' }], code: 1 }),
      run(t, 'quota nowhere', { code: 1 }),
      run(t, 'doctor test --json', { code: 1 }),
    ]);
    assert.match(applied.stderr, /error: server\/web is Blocked \(AuthFailed\)/);
    assert.match(applied.stderr, /error: server\/db is Blocked \(CloudNotConfigured\)/);
    assert.match(quota.stderr, /^error: CloudNotConfigured: .*nowhere.*\n.+/);
    assert.ok(doctor.json.checks.some(({ outcome, remedy }) => outcome === 'failed' && remedy));
    assert.doesNotMatch(JSON.stringify([applied, doctor]), /hunter2/);
  });

  it('exits 1 where no worker has run', async () => {
    const t = await startMuster({ workers: 0 });
    assert.match((await run(t, 'apply -f -', { specs: [SERVER], code: 1 })).stderr, /No worker[^]*muster worker/);
  });
});
