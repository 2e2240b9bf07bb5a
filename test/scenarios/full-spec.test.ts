import assert from 'node:assert/strict';
import { ADDRESS_CREATE, sentServer, VOLUME_CREATE } from '../support/answers.js';
import { IMAGE_ID, onLab } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault, type Fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, LONG, SAFE_SETTLE, serverNames, slotNames } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

const USER_DATA = '#cloud-config\nruncmd: [echo "grüße"]\n';
const WITH_PARTS = { networks: ['lab-net'], bootVolume: { sizeGb: 2 }, floatingIp: { network: 'public' } };

const decoded = (base64: unknown) => Buffer.from(String(base64), 'base64').toString();

describe('the whole server spec', () => {
  it('reaches Nova, Neutron and Cinder as it was written', async () => {
    const t = await startMuster();
    const member = t.cloud.session('test');
    const [group, , , second] = await Promise.all([
      t.cloud.addServerGroup('spread'),
      t.cloud.addKeypair('deploy'),
      t.cloud.addSecurityGroup('ssh'),
      member.create('network', '/networks', 'network', { name: 'backend' }),
      t.secrets.write('boot', USER_DATA),
    ]);
    await member.create('network', '/subnets', 'subnet', { network_id: second.id, ip_version: 4, cidr: '10.9.0.0/24' });

    const status = await applyUntilReady(
      t,
      serverSpec('web', {
        ...WITH_PARTS,
        flavor: 'small',
        networks: ['lab-net', 'backend'],
        keyName: 'deploy',
        userData: { secret: 'boot' },
        securityGroups: ['ssh'],
        availabilityZone: 'nova',
        metadata: { role: 'front end' },
        tags: ['blue'],
        configDrive: true,
        serverGroup: 'spread',
      }),
    );

    const server = await t.cloud.server(status.serverId!);
    assert.equal((server.flavor as { original_name: string }).original_name, 'small');
    assert.equal(server.key_name, 'deploy');
    assert.equal(decoded(server['OS-EXT-SRV-ATTR:user_data']), USER_DATA);
    assert.deepEqual([...new Set((server.security_groups as { name: string }[]).map(({ name }) => name))], ['ssh']);
    assert.equal(sentServer(t.cloud.proxy.creates()[0]!).availability_zone, 'nova');
    assert.equal(server.metadata.role, 'front end');
    assert.deepEqual([server.tags, server.config_drive, server.server_groups], [['blue'], 'True', [group]]);
    assert.deepEqual(Object.keys(server.addresses).sort(), ['backend', 'lab-net']);

    const [volume, ...moreVolumes] = await t.cloud.volumes();
    assert.deepEqual([volume?.id, volume?.size, volume?.status, moreVolumes], [status.volumeId, 2, 'in-use', []]);
    assert.equal((volume?.volume_image_metadata as { image_id: string }).image_id, IMAGE_ID);
    const [{ body }] = t.cloud.proxy.requests(VOLUME_CREATE);
    assert.equal((body as { volume: { availability_zone: string } }).volume.availability_zone, 'nova');

    const [address, ...moreAddresses] = await t.cloud.floatingIps();
    assert.deepEqual([address?.fixed_ip_address, moreAddresses], [server.addresses['lab-net']?.[0]?.addr, []]);
    assert.equal(status.addresses?.find(({ type }) => type === 'floating')?.address, address?.floating_ip_address);
    await deleteToNothing(t, 'server/web');
  });

  it('makes each part of a pool once, across a worker kill and lost answers, and leaves none', async () => {
    const t = await startMuster({ processes: true });
    const { proxy } = t.cloud;
    await Promise.all([t.cloud.addKeypair('deploy'), t.cloud.addSecurityGroup('ssh')]);
    const lost = [
      proxy.on(VOLUME_CREATE, fault.forwardThenAnswer(504), { times: 1 }),
      proxy.on(SERVER_CREATE, fault.drop('after'), { times: 1 }),
      proxy.on(ADDRESS_CREATE, fault.forwardThenAnswer(502), { times: 1 }),
    ];
    const unanswered = proxy.on(SERVER_CREATE, fault.hold('after'), { times: 1 });
    const template = { ...WITH_PARTS, keyName: 'deploy', securityGroups: ['ssh'], userData: USER_DATA };
    await t.muster.apply(poolSpec('ci', 3, template, { settle: SAFE_SETTLE }));

    await eventually(() => unanswered.held === 1);
    await t.worker.kill();
    unanswered.release();
    await t.startWorker({ inProcess: true });
    await t.until('pool/ci', 'Ready', LONG);

    assert.deepEqual(
      lost.map(({ hits }) => hits),
      [1, 1, 1],
    );
    assert.deepEqual(await serverNames(t), slotNames('ci', 3));
    for (const create of [VOLUME_CREATE, SERVER_CREATE, ADDRESS_CREATE]) {
      assert.equal(proxy.count({ ...create, where: ({ forwarded }) => forwarded > 0 }), 3, create.path);
    }
    for (const { id } of await t.cloud.servers()) {
      const server = await t.cloud.server(id);
      assert.deepEqual([server.key_name, server.security_groups], ['deploy', [{ name: 'ssh' }]]);
      assert.equal(decoded(server['OS-EXT-SRV-ATTR:user_data']), USER_DATA);
    }
    assert.deepEqual(
      (await t.cloud.volumes()).map(({ status }) => status),
      ['in-use', 'in-use', 'in-use'],
    );
    const bound = (await t.cloud.floatingIps()).map(({ port_id }) => port_id);
    assert.deepEqual(bound.sort(), (await t.cloud.ports()).map(({ id }) => id).sort());
    await deleteToNothing(t, 'pool/ci');
  });

  it('has audit remove a volume and an address that arrive after they were given up for lost', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const late: (() => Promise<{ status: number }>)[] = [];
    const keepBack: Fault = {
      name: 'answer 504, and forward later',
      run: (exchange) => {
        late.push(exchange.forward);
        return fault.answer(504).run(exchange);
      },
    };
    proxy.on(VOLUME_CREATE, keepBack, { times: 1 });
    proxy.on(ADDRESS_CREATE, keepBack, { times: 1 });
    const { volumeId } = await applyUntilReady(t, serverSpec('web', WITH_PARTS, { settle: onLab ? '16s' : '500ms' }));
    const [own] = await t.cloud.floatingIps();

    assert.equal((await late[0]!()).status, 202);
    // Neutron gives a port one address only, so the late one gets through only where the first has come off.
    await t.cloud.session('test').call('network', 'PUT', `/floatingips/${own!.id}`, { floatingip: { port_id: null } });
    assert.equal((await late[1]!()).status, 201);

    await eventually(async () => {
      const left = [...(await t.cloud.volumes()), ...(await t.cloud.floatingIps())].map(({ id }) => id);
      assert.deepEqual(left, [volumeId, own!.id]);
      return true;
    });
    await deleteToNothing(t, 'server/web');
  });
});
