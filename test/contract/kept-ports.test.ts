// Ports and floating IPs that are made before a server, and outlive it.
import assert from 'node:assert/strict';
import { attaching } from '../support/cloud-arrangement.js';
import { assertHas, assertStatus, client, cloud, contract, postServer, type Resource, serverOnce } from './contract.js';

const [nova, neutron] = [client('compute'), client('network')];
const list = (kind: string, query: string) =>
  cloud.session('test').list<Resource>('network', `/${kind.replace('_', '-')}?${query}`, kind);
const read = async (kind: string, id: string) => (await neutron(`GET /${kind}s/${id}`)).body[kind];

async function assertRefused(request: string, port: object, status: number, type: string) {
  const reply = await neutron(request, { port });
  assertStatus(reply, status);
  assert.equal(reply.body.NeutronError.type, type);
}

contract('ports that outlive servers', () => {
  it('lets a member choose a subnet anywhere, but an address or port security only on an own network', async () => {
    const [shared, own] = await Promise.all([cloud.networkId('lab-net'), cloud.addNetwork('own')]);
    const [subnet] = await list('subnets', `network_id=${shared}`);
    assertHas(subnet, { name: 'lab-subnet', cidr: '10.42.0.0/16' });
    const port = await cloud.addPort('any', { description: 'ours', fixed_ips: [{ subnet_id: subnet.id }] });
    const [group] = await list('security_groups', 'name=default');
    assertHas(port, { description: 'ours', project_id: cloud.projectId, port_security_enabled: true });
    assertHas(port, { security_groups: [group.id], device_id: '', status: 'DOWN' });
    assert.match(String(port.created_at), /^\d{4}-.*:\d\dZ$/);

    const at = (ip_address: string, subnet_id?: string) => ({
      network_id: own.id,
      fixed_ips: [{ ip_address, subnet_id }],
    });
    const fixed = await cloud.addPort('fixed', { ...at('10.9.0.7'), port_security_enabled: false });
    assertHas(fixed, { fixed_ips: [{ subnet_id: own.subnetId, ip_address: '10.9.0.7' }], security_groups: [] });
    for (const [fields, status, type] of [
      [{ ...at('10.42.200.7'), network_id: shared }, 403, 'PolicyNotAuthorized'],
      [{ network_id: shared, port_security_enabled: true }, 403, 'PolicyNotAuthorized'],
      [at('10.9.0.7'), 409, 'IpAddressAlreadyAllocated'],
      [at('10.8.0.7'), 400, 'InvalidIpForNetwork'],
      [at('10.8.0.7', own.subnetId), 400, 'InvalidIpForSubnet'],
      [{ network_id: own.id, fixed_ips: [{ subnet_id: subnet.id }] }, 400, 'InvalidInput'],
    ] as const) {
      await assertRefused('POST /ports', fields, status, type);
    }
    const grouped = { security_groups: [group.id] };
    await assertRefused(`PUT /ports/${fixed.id}`, grouped, 400, 'PortSecurityAndIPRequiredForSecurityGroups');
    for (const query of ['name=fixed', `id=${fixed.id}`, `network_id=${own.id}`]) {
      assert.deepEqual(
        (await list('ports', query)).map(({ id }) => id),
        [fixed.id],
      );
    }
    await cloud.setQuota({ ports: 2 });
    await assertRefused('POST /ports', { network_id: shared }, 409, 'OverQuota');
    await cloud.setQuota({ ports: 50 });
  });

  it("keeps a port's own groups and its floating IP, whatever its servers do", async () => {
    const [port, floating, web] = await Promise.all([
      cloud.addPort('kept'),
      cloud.addFloatingIp(),
      cloud.addSecurityGroup('web'),
    ]);
    assertHas(floating, { port_id: null, fixed_ip_address: null });
    assert.match(String(floating.created_at), /^\d{4}-.*:\d\dZ$/);
    assertStatus(await neutron(`PUT /floatingips/${floating.id}`, { floatingip: { port_id: port.id } }), 200);
    const hostless = (await postServer({ ...attaching({ ports: [port.id] }), flavorRef: 'unschedulable' })).body.server;
    await serverOnce(hostless.id, ({ status }) => status === 'ERROR');

    const fields = { security_groups: [{ name: web }], availability_zone: 'az-b' };
    const server = await cloud.createServerWith('server', { ports: [port.id] }, fields);
    assertHas(server, { security_groups: [{ name: 'default' }], config_drive: '' });
    const addresses = server.addresses['lab-net'].map(({ addr }) => addr);
    assert.deepEqual(addresses, [port.fixed_ips[0].ip_address, floating.floating_ip_address]);
    await cloud.deleteServer(hostless.id);
    assertHas((await list('ports', `device_id=${server.id}`))[0], { id: port.id, device_owner: 'compute:az-b' });
    await neutron(`PUT /ports/${port.id}`, { port: { security_groups: [web] } });
    assertHas(await cloud.server(server.id), { security_groups: [{ name: 'web' }] });

    const tag = async (method: string) => (await nova(`${method} /servers/${server.id}/tags/a`)).status;
    assert.deepEqual([await tag('PUT'), await tag('PUT')], [201, 204]);
    assertHas(await cloud.server(server.id), { tags: ['a'] });
    assert.deepEqual([await tag('DELETE'), await tag('DELETE')], [204, 404]);

    await cloud.deleteServer(server.id);
    assertHas(await read('port', port.id), { device_id: '', device_owner: '', name: 'kept', security_groups: [web] });
    const found = await list('floatingips', `floating_ip_address=${floating.floating_ip_address}`);
    assert.deepEqual(
      found.map(({ port_id }) => port_id),
      [port.id],
    );
    assertStatus(await neutron(`DELETE /ports/${port.id}`), 204);
    assertHas(await read('floatingip', floating.id), { port_id: null, fixed_ip_address: null });
  });

  it('accepts two creates with one port, and the loser takes the port from the winner', async () => {
    const { id } = await cloud.addPort('contested');
    const replies = await Promise.all([1, 2].map(() => postServer(attaching({ ports: [id] }))));
    for (const reply of replies) assertStatus(reply, 202);
    const servers = await Promise.all(
      replies.map(({ body }) => serverOnce(body.server.id, ({ status, fault }) => status === 'ACTIVE' || fault)),
    );
    assert.deepEqual(servers.map(({ status }) => status).sort(), ['ACTIVE', 'ERROR']);
    const { message } = servers.find(({ fault }) => fault)!.fault as { message: string };
    assert.match(message, /Failed to allocate the network\(s\), not rescheduling\.$/);
    assertHas(await read('port', id), { device_id: '' });
  });
});
