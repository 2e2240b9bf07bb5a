/** What only the simulator can be asked to do, or what would disturb a lab that others use. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { type SimulatorOptions, type Simulator, startSimulator } from '../../simulator/index.js';
import { Session } from '../support/cloud-session.js';
import { IMAGE_ID, type Server } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import {
  assertFault,
  assertHas,
  assertStatus,
  bare,
  client,
  cloud,
  contract,
  postServer,
  serverOnce,
} from './contract.js';
import { assertRefusal, ironic, send } from './ironic-calls.js';

const simulator = () => cloud.simulator!;
const postId = async () => (await postServer()).body.server.id;
const built = (id: string) => serverOnce(id, ({ status }) => status !== 'BUILD');
const options = { target: 'simulator', simulator: { bootMs: 20, deleteMs: 5 } } as const;

contract(
  'simulator, outages and faults',
  () => {
    afterEach(() => cloud.servers().then((servers) => Promise.all(servers.map(({ id }) => cloud.deleteServer(id)))));

    it('drops connections to a stopped API, and has Nova answer 500 for a stopped Glance', async () => {
      simulator().stop('glance');
      await assert.rejects(client('image')('GET /images'), { code: 'ECONNRESET' });
      assertStatus(await postServer(), 500);
      simulator().start('glance');
      assertStatus(await postServer(), 202);
    });

    it('holds builds and deletes without compute, and counts them', async () => {
      const old = await built(await postId());
      simulator().stop('nova-compute');
      const held = await serverOnce(await postId(), (server) => server['OS-EXT-STS:task_state'] === 'spawning');
      assertStatus(await client('compute')(`DELETE /servers/${old.id}`), 204);
      assertHas(await cloud.server(old.id), { status: 'ACTIVE', 'OS-EXT-STS:task_state': 'deleting' });
      assertHas(simulator().stats(), { servers: 2, coresUsed: 2 });
      simulator().start('nova-compute');
      assert.equal((await built(held.id)).status, 'ACTIVE');
      await eventually(() => simulator().stats().servers === 1);
    });

    it('accepts too many without the conductor, then fails them all at the recheck', async () => {
      await cloud.setQuota({ cores: 2 });
      simulator().stop('nova-conductor');
      const ids = await Promise.all([1, 2, 3].map(postId));
      const { requests } = simulator().stats();
      await eventually(async () => (await cloud.usage()).cores === 0 && simulator().stats().requests > requests + 1);
      simulator().start('nova-conductor');
      for (const id of ids) assertHas((await built(id)).fault, { code: 413 });
      assertFault(await postServer(), 403, /already used 3 of 2 cores/);
      await cloud.setQuota({ cores: -1 });
    });

    it('fails as many builds as it was told to', async () => {
      simulator().failNextBuilds(1, 'Out of luck');
      assertHas((await built(await postId())).fault, { code: 500, message: 'Out of luck' });
      const { body } = await postServer({ imageRef: simulator().addImage('new') });
      assert.equal((await built(body.server.id)).status, 'ACTIVE');
    });

    it("fails Ironic's work in flight at a stop, runs out of workers at 200, and forgets all at a wipe", async () => {
      const nodes = await Promise.all(
        Array.from({ length: 201 }, () => cloud.createNode({ driver_info: { lab_delay: 600 } })),
      );
      const [last, ...busy] = nodes.map(({ uuid }) => uuid);
      await Promise.all(busy.map((uuid) => send(uuid, 'manage')));
      assertRefusal(await send(last, 'manage'), 503, /lack of free conductor workers/);
      assertHas(await cloud.node(last), {
        provision_state: 'enroll',
        last_error: 'No free conductor workers available',
      });
      simulator().stop('ironic');
      simulator().start('ironic');
      const failed = await cloud.node(busy[0]);
      assertHas(failed, { provision_state: 'enroll', reservation: null });
      assert.match(failed.last_error!, /can't be resumed by conductor/);
      simulator().wipeIronic();
      assertStatus(await ironic(`GET /nodes/${last}`), 404);
    });
  },
  options,
);

describe('simulator, starting', () => {
  let folder: string;
  const running: Simulator[] = [];
  const start = async (options: SimulatorOptions) => running[running.push(await startSimulator(options)) - 1];
  beforeEach(async () => (folder = await mkdtemp(join(tmpdir(), 'muster-simulator-'))));
  afterEach(async () => {
    await Promise.all(running.splice(0).map((each) => each.close()));
    await rm(folder, { recursive: true });
  });

  it('carries tokens and builds in flight over a restart', async () => {
    const stateFile = join(folder, 'state.json');
    const first = await start({ stateFile, bootMs: 20 });
    const session = new Session(first.authUrl, { username: 'lab', password: 'lab', projectName: 'lab' });
    first.stop('nova-compute');
    const server = { name: 'kept', imageRef: IMAGE_ID, flavorRef: 'tiny', networks: 'none' };
    const { id } = await session.create('compute', '/servers', 'server', server);
    await eventually(async () => (await readFile(stateFile, 'utf8')).includes(id));
    await first.close();

    const second = await start({ stateFile, port: Number(new URL(first.url).port) });
    const read = async () => (await session.call<{ server: Server }>('compute', 'GET', `/servers/${id}`)).server;
    await read();
    assert.equal(second.stats().requests, first.stats().requests + 1, 'it should need no second login');
    await eventually(async () => (await read()).status === 'ACTIVE');
  });

  it('opens a state file from before it had Octavia', async () => {
    const stateFile = join(folder, 'state.json');
    await (await start({ stateFile })).close();
    const { version, state } = JSON.parse(await readFile(stateFile, 'utf8'));
    const older = Object.entries(state).filter(([table]) => !table.startsWith('balancer'));
    await writeFile(stateFile, JSON.stringify({ version, state: Object.fromEntries(older) }));
    const { authUrl } = await start({ stateFile });
    const session = new Session(authUrl, { username: 'lab', password: 'lab', projectName: 'lab' });
    assert.deepEqual(await session.list('load-balancer', '/lbaas/pools', 'pools'), []);
  });

  it('opens a state file from before it had zones', async () => {
    const stateFile = join(folder, 'state.json');
    const login = ({ authUrl }: Simulator) =>
      new Session(authUrl, { username: 'lab', password: 'lab', projectName: 'lab' });
    const first = await start({ stateFile, bootMs: 20 });
    const disk = { source_type: 'image', destination_type: 'volume', uuid: IMAGE_ID, volume_size: 1, boot_index: 0 };
    const fields = { name: 'old', flavorRef: 'tiny', networks: 'none', block_device_mapping_v2: [disk] };
    const { id } = await login(first).create('compute', '/servers', 'server', fields);
    await first.close();
    const added = ['computeHosts', 'zone', 'device'];
    const older = JSON.parse(await readFile(stateFile, 'utf8'), (key, value) =>
      added.includes(key) ? undefined : value,
    );
    await writeFile(stateFile, JSON.stringify(older));

    const session = login(await start({ stateFile }));
    const read = async () => (await session.call<{ server: Server }>('compute', 'GET', `/servers/${id}`)).server;
    await eventually(async () => (await read()).status === 'ACTIVE');
    assert.equal((await read())['OS-EXT-AZ:availability_zone'], 'nova');
    const [volume] = await session.list<{ attachments: { device: string }[] }>('volume', '/volumes/detail', 'volumes');
    assert.equal(volume.attachments[0].device, '/dev/sda');
  });

  it('opens a state file from before it had Redfish', async () => {
    const stateFile = join(folder, 'state.json');
    const login = ({ authUrl }: Simulator) =>
      new Session(authUrl, { username: 'admin', password: 'admin', projectName: 'admin' });
    const first = await start({ stateFile });
    const uuid = randomUUID();
    await login(first).call('baremetal', 'POST', '/nodes', { uuid, driver: 'fake-hardware' });
    await login(first).call('baremetal', 'POST', '/ports', { node_uuid: uuid, address: '52:00:00:00:00:01' });
    await login(first).call('baremetal', 'PUT', `/nodes/${uuid}/states/provision`, { target: 'manage' });
    await first.close();
    const older = JSON.parse(await readFile(stateFile, 'utf8'));
    const [[[, node]], [[, port]]] = [older.state.nodes, older.state.baremetalPorts];
    for (const field of ['internal', 'raid_config', 'retired_reason', 'storage_interface']) delete node[field];
    node.network_interface = null;
    delete port.internal_info;
    delete older.state.machines;
    await writeFile(stateFile, JSON.stringify(older));

    const session = login(await start({ stateFile }));
    const read = (path = '') => session.call<Record<string, unknown>>('baremetal', 'GET', `/nodes/${uuid}${path}`);
    await eventually(async () => (await read()).provision_state === 'manageable');
    assertHas(await read(), { network_interface: 'noop', raid_config: {}, retired_reason: null });
    assert.deepEqual(await read('/bios'), { bios: [] });
    await session.remove('baremetal', `/ports/${port.uuid}`);
  });

  it('refuses a state file of another version, and leaves it alone', async () => {
    const stateFile = join(folder, 'state.json');
    await writeFile(stateFile, '{"version":0,"state":{}}');
    await assert.rejects(start({ stateFile }), /it has version 0.*Remove it to start afresh/);
    assert.equal(await readFile(stateFile, 'utf8'), '{"version":0,"state":{}}');
  });

  it('serves Ironic without Keystone', async () => {
    const nodesUrl = (each: Simulator) =>
      `${parse(each.cloudsYaml()).clouds['sim-ironic'].baremetal_endpoint_override}/v1/nodes`;
    assertStatus(await bare('GET', nodesUrl(await start({ ironicAuth: 'none' }))), 200);
    const guarded = nodesUrl(await start({ ironicAuth: { username: 'user', password: 'word' } }));
    assertStatus(await bare('GET', guarded), 401);
    assertStatus(await bare('GET', guarded, undefined, { authorization: `Basic ${btoa('user:word')}` }), 200);
  });
});
