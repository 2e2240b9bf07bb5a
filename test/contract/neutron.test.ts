import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import {
  assertFault,
  assertHas,
  assertStatus,
  client,
  cloud,
  contract,
  networkId,
  postServer,
  type Resource,
  serverOnce,
  UNKNOWN_ID,
} from './contract.js';

const neutron = client('network');
const create = (kind: string, fields: object) => neutron(`POST /${kind.replace('_', '-')}s`, { [kind]: fields });
const make = async (kind: string, fields: object) => (await create(kind, fields)).body[kind];

function assertError(reply: Awaited<ReturnType<typeof create>>, status: number, type: string) {
  assertStatus(reply, status);
  assert.equal(reply.body.NeutronError.type, type);
}

contract('Neutron', () => {
  let shared: string;
  let external: string;
  before(async () => {
    [shared, external] = await Promise.all([networkId('lab-net'), networkId('public')]);
  });

  it('filters by any field, and names what it cannot find', async () => {
    const reply = await neutron('GET /networks?router:external=true&fields=id&fields=name');
    assertHas(reply.body, { networks: [{ id: external, name: 'public' }] });
    assertError(await neutron(`GET /networks/${UNKNOWN_ID}`), 404, 'NetworkNotFound');
    assertError(await neutron(`GET /floatingips/${UNKNOWN_ID}`), 404, 'FloatingIPNotFound');
  });

  it('gives each project a default security group, and lets other names repeat', async () => {
    await cloud.addSecurityGroup('twin');
    await cloud.addSecurityGroup('twin');
    const groups = await cloud.session('test').list<Resource>('network', '/security-groups', 'security_groups');
    assert.deepEqual(groups.map(({ name }) => name).sort(), ['default', 'twin', 'twin']);
    assertStatus(await postServer({ networks: [{ uuid: shared }], security_groups: [{ name: 'twin' }] }), 409);
  });

  it('allows a chosen MAC only on an own network, which Nova then cannot choose between', async () => {
    const mac_address = cloud.uniqueMac();
    assertError(await create('port', { network_id: shared, mac_address }), 403, 'PolicyNotAuthorized');
    const { id } = await make('network', { name: 'own' });
    assertFault(await postServer({ networks: [{ uuid: id }] }), 400, /requires a subnet/);
    assertStatus(await create('subnet', { network_id: id, ip_version: 4, cidr: '10.9.0.0/24' }), 201);
    const port = await make('port', { network_id: id, mac_address, tags: ['dropped'] });
    assertHas(port, { mac_address, tags: [] });
    assertError(await create('port', { network_id: id, mac_address }), 409, 'MacAddressInUse');
    assertFault(await postServer({ networks: 'auto' }), 409, /^Multiple possible networks found/);
    const unrouted = await create('floatingip', { floating_network_id: external, port_id: port.id });
    assertError(unrouted, 404, 'ExternalGatewayForFloatingIPNotFound');
    assertStatus(await neutron(`DELETE /ports/${port.id}`), 204);
  });

  it("shows a server's addresses; its delete takes Nova's port and leaves the user's port and the floating IP", async () => {
    const [userPort, group] = await Promise.all([make('port', { network_id: shared }), cloud.addSecurityGroup('web')]);
    const networks = [{ uuid: shared }, { port: userPort.id }];
    const { id, addresses } = await cloud.createServer('server', { networks, security_groups: [{ name: group }] });
    assert.match(addresses['lab-net'][0].addr, /^10\.42\./);
    assertFault(await postServer({ networks: [{ port: userPort.id }] }), 409, `Port ${userPort.id} is still in use.`);

    const novaPort = (await cloud.ports()).find((port) => port.device_id === id && port.id !== userPort.id)!;
    assertHas(novaPort, { security_groups: [group], device_owner: 'compute:nova' });
    const request = { floating_network_id: external, port_id: novaPort.id, description: 'ours' };
    const floating = await make('floatingip', request);
    assertError(await create('floatingip', request), 409, 'FloatingIPPortAlreadyAssociated');
    const on = async (port) =>
      (await neutron(`GET /floatingips?port_id=${port.id}`)).body.floatingips.map(({ id }) => id);
    assert.deepEqual([await on(novaPort), await on(userPort)], [[floating.id], []]);
    await serverOnce(id, (server) =>
      server.addresses['lab-net'].some(
        (ip) => ip['OS-EXT-IPS:type'] === 'floating' && ip.addr === floating.floating_ip_address,
      ),
    );

    await cloud.deleteServer(id);
    await eventually(async () => (await neutron(`GET /ports/${novaPort.id}`)).status === 404);
    assertHas((await neutron(`GET /ports/${userPort.id}`)).body.port, { device_id: '', fixed_ips: userPort.fixed_ips });
    const left = await cloud.session('test').list<Resource>('network', '/floatingips?description=ours', 'floatingips');
    assertHas(left[0], { id: floating.id, port_id: null, status: 'DOWN' });
    const moved = await neutron(`PUT /floatingips/${floating.id}`, {
      floatingip: { port_id: userPort.id, description: '' },
    });
    assertHas(moved.body.floatingip, { port_id: userPort.id, description: '' });
    assertStatus(await neutron(`DELETE /floatingips/${floating.id}`), 204);
  });

  it('answers 409 over its own quota, where Nova answers 403', async () => {
    await make('port', { network_id: shared });
    const ports = (await cloud.ports()).length;
    await cloud.setQuota({ ports, floatingIps: 0 });
    assertError(await create('floatingip', { floating_network_id: external }), 409, 'OverQuota');
    assertFault(await postServer({ networks: [{ uuid: shared }] }), 403, 'Maximum number of ports exceeded');
    await cloud.setQuota({ ports: 0 });
    assertFault(
      await postServer({ networks: [{ uuid: shared }] }),
      403,
      `The number of defined ports: ${ports} is over the limit: 0`,
    );
    const { quota } = (await neutron(`GET /quotas/${cloud.projectId}/details`)).body;
    assert.deepEqual(quota.floatingip, { limit: 0, used: 0, reserved: 0 });
  });
});
