import assert from 'node:assert/strict';
import { ConfigError, HttpError, type Cloud } from '../../openstack/index.js';
import { FakeCloud, PROJECT } from './support/fake-cloud.js';
import { cleanUp, failure } from './support/fixtures.js';

const UUID = '11111111-1111-4111-8111-111111111111';
const ids = (items: { id: string }[]) => items.map(({ id }) => id);

describe('openstack: services', () => {
  let fake: FakeCloud;
  let cloud: Cloud;
  beforeEach(async () => {
    fake = await FakeCloud.start();
    cloud = await fake.open();
  });
  afterEach(cleanUp);

  describe('image', () => {
    const LIST = 'GET /image/v2/images';
    const image = (id: string, name: string) => ({ id, name, status: 'active', min_disk: 2, min_ram: null });

    it('finds every image with exactly the name, across pages, even with a colon in it', async () => {
      const first = { images: [image('a', 'os:1'), image('x', 'OS:1')], next: '/v2/images?marker=x' };
      fake.on(LIST, ({ query }) => ({ body: query.marker ? { images: [image('b', 'os:1')] } : first }));
      assert.deepEqual(ids(await cloud.image.findImages('os:1')), ['a', 'b']);
      assert.deepEqual(fake.last(LIST).query, { marker: 'x', name: 'eq:os:1' });
    });

    it('finds by id an image that lists omit', async () => {
      fake.on(`${LIST}/${UUID}`, { body: image(UUID, 'hidden') });
      assert.deepEqual(await cloud.image.findImages(UUID), [
        { id: UUID, name: 'hidden', status: 'active', minDisk: 2, minRam: 0, sizeGb: 0 },
      ]);
    });

    it('believes a 404 only while lists work', async () => {
      await failure(HttpError, cloud.image.findImages(UUID));
      fake.on(LIST, { body: { images: [] } });
      assert.deepEqual(await cloud.image.findImages(UUID), []);
    });
  });

  describe('network', () => {
    const NEUTRON = '/network/v2.0';

    it('finds a network by id or name even if filters are ignored', async () => {
      const networks = [UUID, 'other'].map((id) => ({ id, name: `net-${id}` }));
      fake.on(`GET ${NEUTRON}/networks`, { body: { networks } });
      assert.deepEqual(ids(await cloud.network.findNetworks(UUID)), [UUID]);
      assert.deepEqual(ids(await cloud.network.findNetworks('net-other')), ['other']);
    });

    it("takes a security group's name to mean this project's, and its id to mean any", async () => {
      const groups = [
        { id: UUID, name: 'default', project_id: 'other' },
        { id: 'ours', name: 'default', tenant_id: PROJECT },
      ];
      fake.on(`GET ${NEUTRON}/security-groups`, { body: { security_groups: groups } });
      assert.deepEqual(ids(await cloud.network.findSecurityGroups('default')), ['ours']);
      assert.deepEqual(ids(await cloud.network.findSecurityGroups(UUID)), [UUID]);
    });

    it("allocates, binds and marks an address in one call, and lists only this project's", async () => {
      const ip = { id: 'ours', floating_ip_address: '192.0.2.1', project_id: PROJECT };
      fake.on(`POST ${NEUTRON}/floatingips`, { status: 201, body: { floatingip: ip } });
      fake.on(`GET ${NEUTRON}/floatingips`, { body: { floatingips: [ip, { ...ip, id: 'x', project_id: 'other' }] } });
      await cloud.network.createFloatingIp({ networkId: 'n', portId: 'p', description: 'mark' });
      assert.deepEqual(fake.last(`POST ${NEUTRON}/floatingips`).body, {
        floatingip: { floating_network_id: 'n', port_id: 'p', description: 'mark' },
      });
      assert.deepEqual(ids(await cloud.network.listFloatingIps()), ['ours']);
    });

    it('takes a quota that is not told for unlimited, but not an outage', async () => {
      const route = `GET ${NEUTRON}/quotas/${PROJECT}/details`;
      const unlimited = { limit: null, used: 0 };
      fake.on(route, { body: { quota: { port: { limit: 5, used: 2, reserved: 1 } } } });
      assert.deepEqual(await cloud.network.limits(), { ports: { limit: 5, used: 3 }, floatingIps: unlimited });
      fake.on(route, { status: 403 });
      assert.deepEqual(await cloud.network.limits(), { ports: unlimited, floatingIps: unlimited });
      fake.on(route, { status: 503 });
      await failure(HttpError, cloud.network.limits());
    });
  });

  describe('volume', () => {
    it('creates a marked volume from an image', async () => {
      const route = 'POST /volume/v3/volumes';
      const common = { name: 'web-1', description: 'mark', metadata: { a: 'b' } };
      fake.on(route, { status: 202, body: { volume: { ...common, id: 'v', status: 'creating', size: 8 } } });
      const volume = await cloud.volume.createVolume({ ...common, sizeGb: 8, imageId: 'i', type: 'ssd' });
      assert.deepEqual(fake.last(route).body, { volume: { ...common, size: 8, imageRef: 'i', volume_type: 'ssd' } });
      assert.deepEqual([volume.id, volume.sizeGb, volume.serverIds], ['v', 8, []]);
    });
  });

  describe('baremetal', () => {
    const IRONIC = '/baremetal/v1';
    const ironicAt = (version: string) => fake.on(`GET ${IRONIC}`, { body: { version: { id: 'v1', version } } });

    it('asks for the same fields on every page of nodes', async () => {
      const first = { nodes: [{ uuid: 'a', last_error: 'boom' }], next: `${fake.url}/v1/nodes?marker=a` };
      fake.on(`GET ${IRONIC}/nodes`, ({ query }) => ({ body: query.marker ? { nodes: [{ uuid: 'b' }] } : first }));
      assert.deepEqual(
        (await cloud.baremetal.listNodes()).map(({ lastError }) => lastError),
        ['boom', undefined],
      );
      assert.match(fake.last(`GET ${IRONIC}/nodes`).query.fields!, /provision_state/);
    });

    it('asks an old Ironic for nothing that it lacks', async () => {
      ironicAt('1.9');
      fake.on(`GET ${IRONIC}/nodes/detail`, { body: { nodes: [{ uuid: 'a', instance_uuid: UUID }, { uuid: 'b' }] } });
      assert.equal((await cloud.baremetal.listNodes({ instanceUuid: UUID })).length, 1);
      await failure(ConfigError, cloud.baremetal.createNode({ driver: 'ipmi' }));
      await failure(ConfigError, cloud.baremetal.setProvisionState('a', 'active', { configDrive: { userData: 'x' } }));
    });

    it('deploys with a config drive', async () => {
      const route = `PUT ${IRONIC}/nodes/a/states/provision`;
      fake.on(route, { status: 202 });
      await cloud.baremetal.setProvisionState('a', 'active', { configDrive: { userData: '#cloud-config' } });
      assert.deepEqual(fake.last(route).body, { target: 'active', configdrive: { user_data: '#cloud-config' } });
    });

    it('finds the node that has a MAC, in any case', async () => {
      const ports = ['0a', '0b'].map((end) => ({ uuid: end, address: `52:54:00:00:00:${end}`, node_uuid: `n-${end}` }));
      fake.on(`GET ${IRONIC}/ports/detail`, { body: { ports } });
      assert.deepEqual(
        (await cloud.baremetal.listPorts({ address: '52:54:00:00:00:0B' })).map(({ nodeUuid }) => nodeUuid),
        ['n-0b'],
      );
    });
  });

  describe('load balancer', () => {
    const MEMBERS = 'GET /octavia/v2/lbaas/pools/p/members';
    const member = (id: string, tag: string) => ({
      id,
      address: '10.0.0.1',
      provisioning_status: 'ACTIVE',
      tags: [tag],
    });
    beforeEach(() => void fake.catalog.push(fake.service('load-balancer', '/octavia')));

    it('keeps its filter on every page, although the link drops it, and minds the case of a tag', async () => {
      const next = { rel: 'next', href: `${fake.url}/v2/lbaas/pools/p/members?limit=2&marker=x` };
      const first = { members: [member('a', 'ours'), member('x', 'OURS')], members_links: [next] };
      const last = { members: [member('b', 'ours')], members_links: [{ ...next, rel: 'previous' }] };
      fake.on(MEMBERS, ({ query }) => ({ body: query.marker ? last : first }));
      assert.deepEqual(ids(await cloud.loadBalancer.listMembers('p', { tag: 'ours' })), ['a', 'b']);
      assert.deepEqual(fake.last(MEMBERS).query, { limit: '2', marker: 'x', tags: 'ours' });
    });

    it('takes a member for gone with its pool, but not when the route is unknown', async () => {
      const route = 'DELETE /octavia/v2/lbaas/pools/p/members/m';
      const answer = (description: string) => ({ status: 404, body: { code: 404, title: 'Not Found', description } });
      fake.on(route, answer('Pool p not found.'));
      assert.equal(await cloud.loadBalancer.deleteMember('p', 'm'), false);
      fake.on(route, answer('The resource could not be found.'));
      await failure(HttpError, cloud.loadBalancer.deleteMember('p', 'm'));
    });
  });
});
