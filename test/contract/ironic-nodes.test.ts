import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import type { IronicNode } from '../support/cloud.js';
import { assertHas, assertStatus, client, cloud, contract } from './contract.js';
import { assertRefusal, ironic, patch } from './ironic-calls.js';

const create = (fields: object) => ironic('POST /nodes', { driver: 'fake-hardware', ...fields });
const system = client('baremetal', 'system');
const list = (query: string) => cloud.session('admin').list<IronicNode>('baremetal', `/nodes?${query}`, 'nodes');

contract('Ironic, nodes and ports', () => {
  it("enrolls a node for the admin's project, and masks its passwords", async () => {
    const name = cloud.unique('masked');
    await cloud.createNode({ name, driver_info: { ipmi_password: 'secret', ipmi_username: 'root' } });
    assertHas(await cloud.node(name), {
      provision_state: 'enroll',
      owner: cloud.projectId,
      driver_info: { ipmi_password: '******', ipmi_username: 'root' },
    });
  });

  it('shows a node to members of its project and to the system, and is 404 to others', async () => {
    const { uuid } = await cloud.createNode();
    const stranger = client('baremetal', 'other');
    assertStatus(await client('baremetal')(`GET /nodes/${uuid}`), 200);
    assertStatus(await system(`GET /nodes/${uuid}`), 200);
    assertRefusal(await stranger(`GET /nodes/${uuid}`), 404, `Node ${uuid} could not be found.`);
    assert.deepEqual((await stranger('GET /nodes')).body, { nodes: [] });
    assertStatus(await stranger('POST /nodes', { driver: 'fake-hardware' }), 403);
  });

  it("keeps a node and its ports from another project's admin, and their removal from a member", async () => {
    const [{ uuid }, foreign] = [await cloud.createNode(), client('baremetal', 'root')];
    const port = { node_uuid: uuid, address: cloud.uniqueMac() };
    const nodes = await cloud.session('root').list<IronicNode>('baremetal', '/nodes', 'nodes');
    assert.ok(nodes.every((node) => node.uuid !== uuid));
    assertStatus(await foreign(`DELETE /nodes/${uuid}`), 404);
    assertStatus(await foreign('POST /ports', port), 403);
    assertStatus(await client('baremetal')('POST /ports', port), 403);
    const made = (await ironic<{ uuid: string }>('POST /ports', port)).body;
    assert.deepEqual((await foreign(`GET /ports?address=${port.address}`)).body, { ports: [] });
    assertStatus(await client('baremetal')(`DELETE /ports/${made.uuid}`), 403);
    assertStatus(await client('baremetal')(`DELETE /nodes/${uuid}`), 403);
    assertRefusal(await create({ owner: 'another' }), 400, /with an owner other than your own project/);
    assertStatus(await patch(uuid, ['add', '/owner', 'another']), 403);
  });

  it("answers 500 when a project's admin asks for what only the system may", async () => {
    const wrongScope = /requires a scope of \['system'\], request was made with project scope\.$/;
    assertRefusal(await ironic('GET /drivers'), 500, wrongScope);
    const { drivers } = (await system<{ drivers: { name: string }[] }>('GET /drivers')).body;
    assert.deepEqual(drivers.map(({ name }) => name).sort(), ['fake-hardware', 'redfish']);
    const { body: redfish } = await system('GET /drivers/redfish');
    assert.deepEqual(
      [redfish.default_raid_interface, redfish.enabled_raid_interfaces.sort()],
      ['redfish', ['no-raid', 'redfish']],
    );
    const { uuid } = await cloud.createNode();
    assertRefusal(await patch(uuid, ['add', '/automated_clean', false]), 500, wrongScope);
    assertStatus(await system(`PATCH /nodes/${uuid}`, [{ op: 'add', path: '/automated_clean', value: false }]), 200);
  });

  it('redacts fields even for the owner, unless `owner` is among those asked for', async () => {
    const { uuid } = await cloud.createNode();
    const read = async (fields: string) => (await ironic<IronicNode>(`GET /nodes/${uuid}?fields=${fields}`)).body;
    assert.match((await read('last_error')).last_error!, /^\*\* Value Redacted/);
    assert.match(String((await list('fields=reservation'))[0].reservation), /^\*\* Redacted/);
    assertHas(await read('last_error,reservation,owner'), { last_error: null, reservation: null });
  });

  it('keeps a set of traits, with standard or custom names', async () => {
    const { uuid } = await cloud.createNode();
    const path = `/nodes/${uuid}/traits`;
    assertStatus(await ironic(`PUT ${path}`, { traits: ['HW_CPU_X86_AVX2', 'CUSTOM_B', 'CUSTOM_B'] }), 204);
    assertStatus(await ironic(`PUT ${path}/CUSTOM_A`), 204);
    assertStatus(await ironic(`DELETE ${path}/CUSTOM_B`), 204);
    assertRefusal(await ironic(`DELETE ${path}/CUSTOM_B`), 404, `Node ${uuid} doesn't have a trait 'CUSTOM_B'`);
    assertRefusal(await ironic(`PUT ${path}`, { traits: ['gpu'] }), 400, /'gpu' is not valid/);
    assertStatus(await client('baremetal')(`PUT ${path}/CUSTOM_C`), 403);
    assertStatus(await patch(uuid, ['add', '/traits', []]), 400);
    const traits = ['CUSTOM_A', 'HW_CPU_X86_AVX2'];
    assert.deepEqual((await ironic(`GET ${path}`)).body, { traits });
    assertHas(await cloud.node(uuid), { traits });
  });

  it('refuses bad names, unknown drivers, and a name at the oldest microversion', async () => {
    assertStatus(await create({ name: 'a b' }), 400);
    assertStatus(await create({ colour: 'red' }), 400);
    assertStatus(await create({ name: randomUUID() }), 400);
    assertRefusal(await create({ driver: 'x' }), 400, /^No valid host was found\. Reason: /);
    const oldest = { 'x-openstack-ironic-api-version': '1.1' };
    assertStatus(await ironic('POST /nodes', { driver: 'fake-hardware', name: 'a' }, oldest), 406);
  });

  it('names the uuid, name or instance that a new node clashes on', async () => {
    const [name, instance_uuid, fresh] = [cloud.unique('taken'), randomUUID(), randomUUID()];
    const { uuid } = await cloud.createNode({ name, instance_uuid });
    assertRefusal(await create({ uuid, name }), 409, `A node with UUID ${uuid} already exists.`);
    assertRefusal(
      await create({ name: name.toUpperCase() }),
      409,
      `A node with name ${name.toUpperCase()} already exists.`,
    );
    assertRefusal(
      await create({ uuid: fresh, instance_uuid }),
      409,
      `Instance ${instance_uuid} is already associated with a node, it cannot be associated with this other node ${fresh}`,
    );
    assert.deepEqual(
      (await list(`instance_uuid=${instance_uuid}`)).map((node) => node.uuid),
      [uuid],
    );
    assert.deepEqual(await list(`instance_uuid=${fresh}`), []);
  });

  it('makes `add` of instance_uuid an atomic claim, and `remove` unconditional', async () => {
    const [{ uuid }, first, second, path] = [await cloud.createNode(), randomUUID(), randomUUID(), '/instance_uuid'];
    const associated = `Node ${uuid} is associated with instance ${first}.`;
    assertStatus(await patch(uuid, ['add', path, first]), 200);
    assertStatus(await patch(uuid, ['add', path, first]), 200);
    assertRefusal(await patch(uuid, ['add', path, second]), 409, associated);
    assertRefusal(await patch(uuid, ['remove', path], ['add', path, second]), 409, associated);
    assertRefusal(await ironic(`DELETE /nodes/${uuid}`), 409, associated);
    assertStatus(await patch(uuid, ['test', path, first]), 400);
    assertStatus(await patch(uuid, ['remove', path]), 200);
    assertHas((await patch(uuid, ['remove', path])).body, { instance_uuid: null });
    assertStatus(await ironic(`DELETE /nodes/${uuid}`), 204);
    assertStatus(await ironic(`DELETE /nodes/${uuid}`), 404);
  });

  it('patches inside a field, all or nothing', async () => {
    const { uuid } = await cloud.createNode({ extra: { kept: 1 } });
    assertHas((await patch(uuid, ['add', '/extra/added', 'a'])).body, {
      extra: { kept: 1, added: 'a' },
    });
    assertStatus(await patch(uuid, ['remove', '/extra/kept'], ['remove', '/extra/absent']), 400);
    assertStatus(await patch(uuid, ['replace', '/provision_state', 'active']), 400);
    assertHas((await patch(uuid, ['remove', '/extra/added'])).body, { extra: { kept: 1 } });
  });

  it('takes a key with a colon only as part of a whole field', async () => {
    const { uuid } = await cloud.createNode();
    assertStatus(await patch(uuid, ['add', '/extra/a:b', 1]), 400);
    assertHas((await patch(uuid, ['add', '/extra', { 'a:b': 1 }])).body, { extra: { 'a:b': 1 } });
  });

  it('pages by a `next` URL and gives only the fields asked for', async () => {
    const resource_class = cloud.unique('paged');
    await Promise.all([1, 2, 3].map(() => cloud.createNode({ resource_class })));
    const query = `resource_class=${resource_class}&limit=2&fields=uuid,extra`;
    const page = (await ironic<{ nodes: IronicNode[]; next: string }>(`GET /nodes?${query}`)).body;
    assert.deepEqual(Object.keys(page.nodes[0]).sort(), ['extra', 'links', 'uuid']);
    assert.match(page.next, /^http:.*\/v1\/nodes\?.*marker=/);
    assertStatus(await ironic(`GET /nodes/${page.nodes[0].uuid}?fields=colour`), 400);
    for (const field of ['created_at', 'updated_at']) assertStatus(await ironic(`GET /nodes?fields=${field}`), 400);
  });

  it('keeps MAC addresses unique, and removes ports with their node', async () => {
    const [{ uuid }, address] = [await cloud.createNode(), cloud.uniqueMac()];
    const add = () => ironic('POST /ports', { node_uuid: uuid, address: address.toUpperCase() });
    const holders = async (mac: string) =>
      (
        await cloud
          .session('admin')
          .list<{ node_uuid: string }>('baremetal', `/ports?address=${mac}&fields=node_uuid`, 'ports')
      ).map((port) => port.node_uuid);
    assertHas((await add()).body, { address });
    assertRefusal(await add(), 409, `A port with MAC address ${address} already exists.`);
    assert.deepEqual(await holders(address), [uuid]);
    assertStatus(await ironic(`DELETE /nodes/${uuid}`), 204);
    assert.deepEqual(await holders(address), []);
  });
});
