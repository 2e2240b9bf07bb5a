import assert from 'node:assert/strict';
import { parseSpecs, type AnyServerSpec, type MusterError } from '../../client/index.js';
import { withoutControls } from '../../model/text.js';
import { attaching } from '../support/cloud-arrangement.js';
import { IMAGE_ID } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { recordingRegistry } from '../support/registry.js';
import { afterAudits, provision, remove, untilProblem } from '../support/server-checks.js';
import { poolSpec, QUICK, serverSpec } from '../support/specs.js';
import { shareMuster } from '../support/suite.js';

const ADOPT = { adopt: true };
const NO_SUCH_ID = '00000000-0000-4000-8000-000000000000';

const writes = (t: TestMuster) => t.cloud.proxy.writes().map(({ method, path }) => `${method} ${path}`);
const stampWrite = (id: string) => `POST /servers/${id}/metadata`;
const terminate = (t: TestMuster, name: string) => t.temporal.workflow.getHandle(`server/${name}`).terminate();
const changed = (spec: AnyServerSpec, server: Partial<AnyServerSpec['server']>): AnyServerSpec => ({
  ...spec,
  server: { ...spec.server, ...server },
});

async function specOf(t: TestMuster, server: string): Promise<AnyServerSpec> {
  return { ...(await t.muster.import('test', server)).servers[0]!.spec, policy: QUICK };
}

async function adopt(t: TestMuster, spec: AnyServerSpec) {
  await t.muster.apply(spec, ADOPT);
  assert.equal((await t.until(`server/${spec.name}`, 'Ready')).serverId, spec.existing);
  return spec;
}

async function assertInOrder(t: TestMuster, specs: AnyServerSpec[]) {
  await afterAudits(t, 2);
  const { ok, items } = await t.muster.plan(specs);
  const statuses = await Promise.all(specs.map(({ name }) => t.status(`server/${name}`)));
  assert.deepEqual(
    items.map(({ action, problem, drift }, at) => [action, problem, drift, statuses[at]!.phase, statuses[at]!.drift]),
    specs.map(() => ['none', undefined, undefined, 'Ready', undefined]),
  );
  assert.ok(ok);
}

/** A hand-made server with a port, a floating IP and a volume that were made beforehand. */
async function serverWithParts(t: TestMuster, name: string) {
  const [port, volume] = await Promise.all([t.cloud.addPort(name), t.cloud.addVolume(name)]);
  const { id } = await t.cloud.createServerWith(name, { ports: [port.id], volumes: [volume.id] });
  return { id, port, volume, address: await t.cloud.addFloatingIp({ port_id: port.id }) };
}

describe('an import', () => {
  let t: TestMuster;
  const racks = recordingRegistry();
  shareMuster((it) => (t = it), { workerOptions: { auditInterval: '1s', registries: { racks: racks.registry } } });
  const portsOf = async (id: string) => (await t.cloud.ports()).filter(({ device_id }) => device_id === id);

  it('prints specs whose apply only stamps, and a delete leaves all that Muster did not make', async () => {
    const { cloud } = t;
    const [inner, group, boot, doomed, kept] = await Promise.all([
      cloud.addNetwork('inner'),
      cloud.addServerGroup('apart'),
      cloud.addVolume('boot', { imageRef: IMAGE_ID }),
      cloud.addVolume('doomed'),
      cloud.addVolume('kept'),
      cloud.addKeypair('mine'),
      cloud.addSecurityGroup('ssh'),
    ]);
    const port = await cloud.addPort('front');
    const disks = attaching({ bootVolume: boot.id, volumes: [doomed.id, kept.id] });
    for (const disk of disks.block_device_mapping_v2!) disk.delete_on_termination = disk.uuid !== kept.id;
    const settings = { metadata: { role: 'web', port: '80', on: 'true' }, tags: ['a', 'b'] };
    const web = {
      ...settings,
      networks: [{ uuid: inner.id }],
      key_name: 'mine',
      security_groups: [{ name: 'ssh' }],
      availability_zone: 'az-b',
      config_drive: true,
    };
    const created = await cloud.session('test').call<{ server: { id: string } }>('compute', 'POST', '/servers', {
      server: { name: 'web', imageRef: IMAGE_ID, flavorRef: 'tiny', ...web },
      'os:scheduler_hints': { group },
    });
    const networks = [{ uuid: inner.id }, { port: port.id }];
    const db = await cloud.createServer('DB (old)', { ...disks, networks, availability_zone: 'nova' });
    const ids = [created.server.id, db.id];
    await eventually(async () => (await cloud.server(created.server.id)).status === 'ACTIVE');
    const { floating_ip_address: address } = await cloud.addFloatingIp({ port_id: port.id });

    const printed = await t.cli(['import', 'test', 'web', db.id.toUpperCase(), 'DB (old)']);
    assert.equal(printed.code, 0, printed.stderr);
    const specs = (await parseSpecs(printed.stdout)) as AnyServerSpec[];
    const common = { image: 'lab-image', flavor: 'tiny' };
    assert.deepEqual(specs, [
      {
        kind: 'Server',
        name: 'web',
        cloud: 'test',
        existing: ids[0],
        server: {
          ...common,
          ...settings,
          networks: ['inner'],
          securityGroups: ['ssh'],
          keyName: 'mine',
          availabilityZone: 'az-b',
          serverGroup: 'apart',
          configDrive: true,
        },
      },
      {
        kind: 'Server',
        name: 'db-old',
        cloud: 'test',
        existing: db.id,
        server: {
          ...common,
          networks: [{ port: port.id }, 'inner'],
          floatingIp: { address },
          securityGroups: ['default'],
          bootVolume: { sizeGb: 1, type: boot.volume_type },
          volumes: [{ volume: doomed.id }, { volume: kept.id }],
          availabilityZone: 'nova',
        },
      },
    ]);
    const comments = printed.stdout.replaceAll('\n#  ', '');
    for (const note of [/User data/, /no DNS label/, /fixedIp: 10\.9\.0\./, /never deletes/, /delete_on_termination/])
      assert.match(comments, note);

    const { items } = await t.muster.plan(specs, ADOPT);
    assert.deepEqual(
      items.map(({ imports, create, problem, warnings }) => [imports, create, problem, warnings]),
      specs.map(() => [true, 0, undefined, undefined]),
    );
    assert.deepEqual(writes(t), []);
    const applied = await t.cli(['apply', '-f', '-', '--adopt', '--timeout', '90s'], { input: printed.stdout });
    assert.equal(applied.code, 0, applied.stderr);
    await assertInOrder(t, specs);
    assert.deepEqual(writes(t).sort(), ids.map(stampWrite).sort());
    assert.equal((await cloud.server(db.id)).name, 'DB (old)');

    const [, { kept: left = [] }] = await Promise.all([remove(t, 'web'), remove(t, 'db-old')]);
    for (const { id } of [boot, doomed, kept]) {
      await cloud.volumeOnce(id, 'available');
      assert.ok(left.some((each) => each.id === id));
    }
    assert.deepEqual(await cloud.servers(), []);
    assert.deepEqual(
      (await cloud.floatingIps()).map((ip) => [ip.floating_ip_address, ip.port_id]),
      [[address, port.id]],
    );
  });

  it('says what a spec cannot hold, and keeps text from the cloud as text', async () => {
    const { cloud } = t;
    const [image, twin] = [await cloud.addImage('short-lived'), await cloud.addImage('twin')];
    await cloud.addImage('twin');
    const ports = await Promise.all([cloud.addPort('open'), cloud.addPort('shut', { security_groups: [] })]);
    const metadata = { motd: 'one\n---\nkind: Pool\u001b[2J\u009b\u202e\u2028\ufeff # two\n', ' 1': 'null' };
    const made = await Promise.all([
      cloud.createServer('Café #1: x', {
        imageRef: image,
        networks: ports.map(({ id }) => ({ port: id })),
        metadata: { ...metadata, 'muster:note': 'x' },
      }),
      cloud.createServer('cafe-1-x', { imageRef: twin }),
      cloud.createServer('東京'),
      provision(t, serverSpec('busy')).then(() => cloud.createServer('busy')),
    ]);
    await cloud.deleteImage(image);
    const ids = made.map(({ id }) => id);

    const [text, json] = await Promise.all(
      [[], ['--json']].map((flags) => t.cli(['import', 'test', ...ids, ...flags])),
    );
    for (const { stdout } of [text!, json!]) assert.equal(withoutControls(stdout), stdout.replaceAll('\n', ''));
    const { servers } = JSON.parse(json!.stdout);
    const specs = (await parseSpecs(text!.stdout)) as AnyServerSpec[];
    assert.deepEqual(
      specs,
      servers.map(({ spec }) => spec),
    );
    assert.deepEqual(
      specs.map(({ name }) => name),
      [`cafe-1-x-${ids[0]!.slice(0, 8)}`, 'cafe-1-x', 'server', `busy-${ids[3]!.slice(0, 8)}`],
    );
    const [odd, ofTwin] = specs.map(({ server }) => server);
    assert.deepEqual(
      [odd!.image, odd!.metadata, odd!.securityGroups, ofTwin!.image],
      [image, metadata, undefined, twin],
    );
    for (const note of [/Image .* is gone/, /ports differ/, /metadata items.*"muster:note"/])
      assert.match(servers[0].notes.join('\n'), note);

    t.cloud.proxy.resetLog();
    await adopt(t, specs[0]!);
    await assertInOrder(t, [specs[0]!]);
    assert.deepEqual(writes(t), [stampWrite(ids[0]!)]);
    assert.match((await t.muster.plan(specs[0]!)).items[0]!.warnings!.join(), /could not be built again/);
  });

  it('changes nothing without --adopt, or for a server that is not free to take', async () => {
    const { cloud } = t;
    const [mine, theirs, built] = await Promise.all([
      cloud.createServer('shy'),
      cloud.createServer('theirs', {}, 'other'),
      provision(t, serverSpec('built')),
      cloud.createServer('same'),
      cloud.createServer('same'),
    ]);
    const metadata = { ...built.metadata, 'muster:installation': 'elsewhere', 'muster:server': 'far' };
    const far = await cloud.createServer('far', { metadata });
    const spec = await specOf(t, 'shy');
    cloud.proxy.resetLog();

    const refusals = [
      ['test', NO_SUCH_ID, 'ImportRefused', /has no server/],
      ['test', theirs.id, 'ImportRefused', /has no server|belongs to project/],
      ['admin', theirs.id, 'ImportRefused', /has no server|belongs to project/],
      ['test', built.id, 'ForeignOwner', /belongs to server\/built\./],
      ['test', far.id, 'ForeignOwner', /server\/far of installation elsewhere/],
    ] as const;
    const checks = refusals.map(async ([cloudName, existing, reason, message], index) => {
      await assert.rejects(t.muster.import(cloudName, ['shy', existing]), (error: MusterError) => {
        assert.match(error.message, message);
        return error.details.cloud?.reason === reason && error.nextStep !== '';
      });
      const wrong = { ...spec, name: `wrong${index}`, cloud: cloudName, existing };
      const [item] = (await t.muster.plan(wrong, ADOPT)).items;
      assert.deepEqual([item!.action, item!.create, item!.problem?.reason], ['refused', 0, reason]);
      await t.muster.apply(wrong, ADOPT);
      assert.match((await untilProblem(t, wrong.name, reason, 'Blocked')).problem!.message, message);
      await remove(t, wrong.name);
    });
    const runs = Promise.all([['same'], ['nobody'], []].map((names) => t.cli(['import', 'test', ...names])));
    await Promise.all(checks);
    const [ambiguous, unknown, none] = await runs;
    assert.deepEqual([ambiguous!.code, unknown!.code, none!.code, ambiguous!.stdout], [1, 1, 2, '']);
    assert.match(ambiguous!.stderr, /More than one server is named "same": \S+, \S+\.\n.*by its id/);
    await assert.rejects(t.muster.import('test', []), { code: 'InvalidArgument' });
    await assert.rejects(t.muster.apply([spec, { ...spec, name: 'again' }], ADOPT), { code: 'InvalidSpec' });
    await assert.rejects(t.muster.apply({ ...spec, name: 'built' }, ADOPT), { code: 'Refused' });
    await terminate(t, 'built');
    await t.muster.apply({ ...spec, name: 'built' }, ADOPT);
    assert.match(
      (await untilProblem(t, 'built', 'ImportRefused', 'Blocked')).problem!.message,
      /has server .* already/,
    );

    assert.match((await t.muster.plan(spec)).items[0]!.problem!.remedy, /--adopt/);
    const detached = await t.cli(['apply', '-f', '-', '--detach'], { input: JSON.stringify(spec) });
    assert.match(detached.stderr, /Without --adopt/);
    assert.match((await untilProblem(t, 'shy', 'ImportRefused', 'Blocked')).problem!.remedy, /--adopt/);
    assert.deepEqual(writes(t), []);
    // The blocked workflow does not take the name from its own server.
    assert.deepEqual(await specOf(t, 'shy'), spec);
    await adopt(t, spec);
    assert.deepEqual(writes(t), [stampWrite(mine.id)]);
  });

  it('waits for a person if Nova refuses the stamp', async () => {
    const { id } = await t.cloud.createServer('locked');
    await t.cloud.serverAction(id, { lock: null });
    const [{ spec, notes }] = (await t.muster.import('test', id)).servers;
    assert.match(notes.join('\n'), /It is locked/);
    await t.muster.apply(spec, ADOPT);
    assert.match((await untilProblem(t, 'locked', 'ImportRefused', 'Blocked')).problem!.message, /\(locked\)/);
    await t.cloud.serverAction(id, { unlock: null });
    await adopt(t, spec);
  });

  it('is never rolled back, for a registry that fails or for ERROR', async () => {
    const { id } = await t.cloud.createServer('frail');
    const spec = changed(await specOf(t, 'frail'), { register: { custom: { racks: {} } } });
    racks.says.register = () => {
      throw new Error('The rack is full.');
    };
    await t.muster.apply({ ...spec, policy: { ...QUICK, registerTimeout: '1s' } }, ADOPT);
    await t.until('server/frail', ({ problem }) => problem?.reason.startsWith('Registration'));
    await eventually(() => racks.calls.filter((call) => call === 'register frail').length >= 3);
    racks.says.register = () => undefined;
    await t.muster.retry('server/frail');
    await t.until('server/frail', 'Ready');

    await t.cloud.setServerState(id, 'error');
    await t.until('server/frail', 'Degraded');
    await terminate(t, 'frail');
    await t.muster.apply(spec);
    await t.until('server/frail', 'Degraded');
    await t.cloud.setServerState(id, 'active');
    assert.equal((await t.until('server/frail', 'Ready')).serverId, id);
    assert.deepEqual(writes(t), [stampWrite(id)]);
  });

  it('takes a security group in place, and keeps its named parts through --replace', async () => {
    const [{ id, port, volume, address }, https] = await Promise.all([
      serverWithParts(t, 'mail'),
      t.cloud.addSecurityGroup('https'),
    ]);
    const spec = changed(await adopt(t, await specOf(t, 'mail')), { securityGroups: ['default', 'https'] });
    await t.muster.apply(spec);
    await eventually(async () => ((await portsOf(id))[0]!.security_groups as string[]).includes(https));
    await t.until('server/mail', 'Ready');
    await assertInOrder(t, [spec]);
    // The stamp has been written again, and must still mark the server as imported.
    assert.equal((await t.cloud.server(id)).metadata['muster:id'], id);

    const bigger = changed(spec, { flavor: 'small' });
    await t.muster.apply(bigger, { replace: true });
    const { serverId } = await t.until('server/mail', (it) => it.phase === 'Ready' && it.serverId !== id);
    const [attachment] = (await t.cloud.volumeOnce(volume.id, 'in-use')).attachments as { server_id: string }[];
    const bound = (await t.cloud.floatingIps()).find((ip) => ip.id === address.id);
    assert.deepEqual(
      [(await portsOf(serverId!)).map((it) => it.id), attachment!.server_id, bound?.port_id],
      [[port.id], serverId, port.id],
    );

    // The spec still has `existing`, whose server is gone.
    await terminate(t, 'mail');
    assert.equal((await t.muster.plan(bigger)).ok, true);
    assert.equal((await provision(t, bigger)).id, serverId);
    await remove(t, 'mail');
    await t.cloud.volumeOnce(volume.id, 'available');
    assert.equal((await t.cloud.floatingIps()).find((ip) => ip.id === address.id)?.port_id, port.id);
  });

  it('tells how a replacement keeps the address of a port that Nova made', async () => {
    const { id: uuid } = await t.cloud.addNetwork('back', {}, '10.8.0.0/24');
    const { id, addresses } = await t.cloud.createServer('fixed', { networks: [{ uuid }] });
    const fixedIp = addresses.back![0]!.addr;
    const [{ spec, notes }] = (await t.muster.import('test', id)).servers;
    assert.ok(notes.some((note) => note.includes(`{network: back, fixedIp: ${fixedIp}}`)));
    await adopt(t, spec);
    await t.muster.apply(changed(spec, { networks: [{ network: 'back', fixedIp }] }), { replace: true });
    const status = await t.until('server/fixed', (it) => it.phase === 'Ready' && it.serverId !== id);
    assert.deepEqual(
      status.addresses!.map(({ address }) => address),
      [fixedIp],
    );
  });

  it('and delete --keep are the reverse of each other', async () => {
    const parts = {
      networks: [{ network: 'lab-net', stable: true }],
      floatingIp: { network: 'public', stable: true },
      volumes: [{ name: 'data', sizeGb: 1, onDelete: 'delete' as const }],
    };
    const { id } = await provision(t, serverSpec('store', { ...parts, metadata: { role: 'store' } }));
    const partIds = async () => (await t.status('server/store')).parts!.map((part) => part.id).sort();
    const before = await partIds();
    await remove(t, 'store', { keep: true });
    const contents = async () => {
      const all = (
        await Promise.all([t.cloud.servers(), t.cloud.volumes(), t.cloud.ports(), t.cloud.floatingIps()])
      ).flat();
      return all
        .filter((it) => [id, ...before].includes(it.id))
        .map((it) => [it.id, it.name, it.status, it.metadata, it.description, it.device_id, it.port_id]);
    };
    const unowned = await contents();
    assert.doesNotMatch(JSON.stringify(unowned), /muster:/);

    t.cloud.proxy.resetLog();
    const spec = await adopt(t, await specOf(t, 'store'));
    assert.deepEqual([spec.name, await partIds(), writes(t)], ['store', before, [stampWrite(id)]]);
    await remove(t, 'store', { keep: true });
    assert.deepEqual([await contents(), await specOf(t, 'store')], [unowned, spec]);
  });

  it("is suggested by plan and apply for a stranger with a server's or a member's name", async () => {
    const strangers = await Promise.all(['solo', 'farm-1'].map((name) => t.cloud.createServer(name)));
    const input = [serverSpec('solo'), poolSpec('farm', 2)].map((spec) => JSON.stringify(spec)).join('\n---\n');
    for (const command of ['plan', 'apply']) {
      const { code, stdout, stderr } = await t.cli([command, '-f', '-'], { input });
      assert.equal(code, 0, stderr);
      for (const { id } of strangers) assert.match(stdout, new RegExp(`Warning: .*muster import test ${id}`));
    }
    for (const { id } of strangers) assert.deepEqual((await t.cloud.server(id)).metadata, {});
  });
});

describe('an imported server', () => {
  it('is picked up after a lost answer, a new worker and a termination, and is not swept', async () => {
    const t = await startMuster();
    const { id } = await t.cloud.createServer('Old One');
    const spec = await specOf(t, id);
    t.cloud.proxy.on({ method: 'POST', path: /metadata$/ }, fault.drop('after'), { times: 1 });
    await adopt(t, spec);
    await t.worker.stop();
    await t.startWorker({ inProcess: true });
    assert.equal((await t.until('server/old-one', 'Ready')).serverId, id);

    await terminate(t, 'old-one');
    const { orphans } = await t.muster.orphans('test', { delete: true });
    assert.deepEqual(
      orphans.map((it) => [it.id, it.deleted]),
      [[id, false]],
    );
    await t.muster.apply(spec);
    assert.equal((await t.until('server/old-one', 'Ready')).serverId, id);
    assert.deepEqual(writes(t), [stampWrite(id)]);
    await remove(t, 'old-one');
    await t.cloud.assertEmpty();
  });
});
