import assert from 'node:assert/strict';
import { ConfigError, HttpError, NetworkError, type Compute } from '../../openstack/index.js';
import { CREATED, FakeCloud, NEW_SERVER, NOVA } from './support/fake-cloud.js';
import { cleanUp, failure } from './support/fixtures.js';

const CREATE = `POST ${NOVA}/servers`;
const LIST = `GET ${NOVA}/servers/detail`;

describe('openstack: compute', () => {
  let fake: FakeCloud;
  let compute: Compute;
  let warnings: string[];
  beforeEach(async () => {
    fake = await FakeCloud.start();
    fake.on(CREATE, { ...CREATED, headers: { date: 'Mon, 01 Jan 2001 00:00:00 GMT' } });
    warnings = [];
    ({ compute } = await fake.open({}, {}, { onWarning: (message) => warnings.push(message) }));
  });
  afterEach(cleanUp);

  it("creates a server, and returns only its id and the cloud's time", async () => {
    const created = await compute.createServer({
      ...NEW_SERVER,
      bootVolumeId: 'v',
      networkIds: [],
      securityGroups: ['web'],
      userData: 'é',
      tags: ['t'],
      serverGroupId: 'g',
    });
    assert.deepEqual(created, { id: 's1', cloudTimeMs: Date.UTC(2001, 0, 1) });
    assert.deepEqual(fake.last(CREATE).body, {
      server: {
        name: 'web-1',
        flavorRef: 'f',
        imageRef: '',
        block_device_mapping_v2: [
          { uuid: 'v', source_type: 'volume', destination_type: 'volume', boot_index: 0, delete_on_termination: true },
        ],
        networks: 'none',
        security_groups: [{ name: 'web' }],
        user_data: 'w6k=',
        metadata: {},
        tags: ['t'],
      },
      'os:scheduler_hints': { group: 'g' },
    });
  });

  for (const version of ['2.25', '']) {
    it(`leaves out tags and refuses "no network" on a Nova with ${version || 'no microversions'}`, async () => {
      fake.on(`GET ${NOVA}`, { body: { version: { id: 'v2.1', version } } });
      await failure(ConfigError, compute.createServer({ ...NEW_SERVER, networkIds: [] }));
      await compute.createServer({ ...NEW_SERVER, tags: ['t'] });
      assert.deepEqual(
        fake.calls(CREATE).map(({ body, headers }) => [body.server!.tags, headers['x-openstack-nova-api-version']]),
        [[undefined, version || undefined]],
      );
      assert.match(warnings.join(), /without their tags/);
    });
  }

  it('reads a server', async () => {
    const server = {
      id: 's1',
      name: 'web-1',
      status: 'ERROR',
      'OS-EXT-STS:task_state': 'deleting',
      metadata: { a: 'b' },
      addresses: { net: [{ addr: '192.0.2.1', version: 4, 'OS-EXT-IPS:type': 'floating' }] },
      fault: { code: 500, message: 'No valid host was found. ', created: '2001-01-01T00:00:01Z' },
      locked: true,
      tenant_id: 'p',
      created: '2001-01-01T00:00:00',
      'os-extended-volumes:volumes_attached': [{ id: 'v' }],
    };
    fake.on(`GET ${NOVA}/servers/s1`, { body: { server } });
    assert.deepEqual(await compute.getServer('s1'), {
      id: 's1',
      name: 'web-1',
      status: 'ERROR',
      taskState: 'deleting',
      metadata: { a: 'b' },
      addresses: [{ network: 'net', address: '192.0.2.1', version: 4, type: 'floating' }],
      fault: { code: 500, message: 'No valid host was found.', createdAt: '2001-01-01T00:00:01.000Z' },
      locked: true,
      projectId: 'p',
      createdAt: '2001-01-01T00:00:00.000Z',
      volumeIds: ['v'],
      doomedVolumeIds: [],
      configDrive: false,
      imageId: undefined,
      flavor: {},
      securityGroups: [],
      zone: undefined,
      keyName: undefined,
      tags: undefined,
      partial: false,
    });
  });

  it('lists deleted servers, and marks those of a cell that is down', async () => {
    const servers = [
      { id: 'a', name: 'a', status: 'DELETED', metadata: {}, addresses: {} },
      { id: 'b', status: 'UNKNOWN', tenant_id: 'p' },
    ];
    fake.on(LIST, { body: { servers } });
    assert.deepEqual(
      (await compute.listServers({ changesSinceMs: 0 })).map(({ status, partial }) => [status, partial]),
      [
        ['DELETED', false],
        ['UNKNOWN', true],
      ],
    );
    assert.deepEqual(fake.last(LIST).query, { 'changes-since': '1970-01-01T00:00:00.000Z' });
  });

  it('pages through 2,000 servers on its own endpoint, whatever host the links name', async () => {
    const elsewhere = await FakeCloud.start();
    fake.on(LIST, ({ query }) => {
      const first = Number(query.marker ?? 0);
      if (first === 2000) return { body: { servers: [{ id: '1999' }] } };
      const servers = Array.from({ length: 1000 }, (_, n) => ({ id: String(first + n), status: 'ACTIVE' }));
      const href = `${elsewhere.url}/v2.1/servers/detail?marker=${first + 1000}`;
      return { body: { servers, servers_links: [{ rel: 'next', href }] } };
    });
    assert.equal((await compute.listServers({ changesSinceMs: 0 })).length, 2000);
    assert.deepEqual(Object.keys(fake.last(LIST).query), ['marker', 'changes-since']);
    assert.deepEqual(elsewhere.seen, []);
  });

  it('returns no part of a list whose pages fail, repeat or lack their items', async () => {
    const page = { body: { servers: [{ id: 'a' }], servers_links: [{ rel: 'next', href: '?marker=a' }] } };
    fake.on(LIST, ({ query }) => (query.marker ? { status: 500 } : page));
    await failure(HttpError, compute.listServers());
    fake.on(LIST, page);
    assert.match((await failure(NetworkError, compute.listServers())).message, /circle/);
    fake.on(LIST, { body: { message: 'ok' } });
    assert.match((await failure(NetworkError, compute.listServers())).message, /servers is missing/);
  });

  it('takes -1 for unlimited and 0 for zero', async () => {
    const absolute = { maxTotalCores: -1, totalCoresUsed: 3, maxTotalRAMSize: 512, maxTotalInstances: 0 };
    fake.on(`GET ${NOVA}/limits`, { body: { limits: { absolute } } });
    assert.deepEqual(await compute.limits(), {
      cores: { limit: null, used: 3 },
      ramMb: { limit: 512, used: 0 },
      instances: { limit: 0, used: 0 },
    });
  });

  it('reads the policy of a server group in its old and its new form', async () => {
    const groups = [
      { id: 'a', policies: ['affinity'] },
      { id: 'b', policy: 'anti-affinity' },
    ];
    fake.on(`GET ${NOVA}/os-server-groups`, { body: { server_groups: groups } });
    assert.deepEqual(
      (await compute.listServerGroups()).map(({ policy }) => policy),
      ['affinity', 'anti-affinity'],
    );
  });
});
