import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { onLab } from '../support/cloud.js';
import { assertHas, assertStatus, client, cloud, contract } from './contract.js';
import { assertRefusal, drive, ironic, nicsOf, patch, send, settled } from './ironic-calls.js';

/** Must outlast Ironic's own tries at a lock, which take the lab two seconds. */
const LOCK_SECONDS = onLab ? 6 : 0.6;
const locked = /is locked by host .*, please retry after the current operation is completed\.$/;

const FAILURES: [step: string, verbs: string[], outcome: Record<string, unknown>][] = [
  ['verify', ['manage'], { provision_state: 'enroll', target_provision_state: null }],
  ['inspect', ['manage', 'inspect'], { provision_state: 'inspect failed', target_provision_state: 'manageable' }],
  [
    'clean',
    ['manage', 'provide'],
    { provision_state: 'clean failed', target_provision_state: 'available', maintenance: true, fault: 'clean failure' },
  ],
  ['deploy', ['manage', 'provide', 'active'], { provision_state: 'deploy failed', target_provision_state: 'active' }],
  ['adopt', ['manage', 'adopt'], { provision_state: 'adopt failed', target_provision_state: 'active' }],
  [
    'delete',
    ['manage', 'adopt', 'deleted'],
    { provision_state: 'error', target_provision_state: null, instance_uuid: null },
  ],
];

contract('Ironic, provision states', () => {
  it('goes from enroll to active and back, and undeploying clears the instance but not `extra`', async () => {
    const { uuid } = await cloud.createNode({ extra: { a: 1 } });
    assertHas(await drive(uuid, 'manage'), { provision_state: 'manageable', power_state: 'power off' });
    assertHas(await drive(uuid, 'inspect', 'provide'), { provision_state: 'available', target_provision_state: null });
    await patch(uuid, ['add', '/instance_uuid', randomUUID()], ['add', '/instance_info', { image_source: 'os' }]);
    assertRefusal(await send(uuid, 'active'), 500, /Scheme-less image href is not a UUID/);
    await patch(uuid, ['add', '/instance_info', { root_gb: 1 }]);
    assertHas(await drive(uuid, 'active'), { provision_state: 'active', target_provision_state: null });
    const cleared = { provision_state: 'available', instance_uuid: null, instance_info: {}, extra: { a: 1 } };
    assertHas(await drive(uuid, 'deleted'), cleared);
    assertStatus(await ironic(`DELETE /nodes/${uuid}`), 204);
  });

  it('answers 400 to a verb that does not fit, even one that has just succeeded', async () => {
    const { uuid } = await cloud.createNode();
    const message = `The requested action "active" can not be performed on node "${uuid}" while it is in state "enroll".`;
    assertRefusal(await send(uuid, 'active'), 400, message);
    await drive(uuid, 'manage');
    assertStatus(await send(uuid, 'manage'), 400);
  });

  it('deletes an active node only in maintenance, where it refuses to deploy', async () => {
    const { uuid } = await cloud.createNode();
    await drive(uuid, 'manage', 'adopt');
    assertRefusal(await ironic(`DELETE /nodes/${uuid}`), 409, /^Can not delete node .* provision state "active"/);
    assertStatus(await ironic(`PUT /nodes/${uuid}/maintenance`, { reason: 'why' }), 202);
    assertHas(await cloud.node(uuid), { maintenance: true, maintenance_reason: 'why' });
    assertRefusal(await send(uuid, 'rebuild'), 400, /in maintenance mode/);
    assertStatus(await ironic(`DELETE /nodes/${uuid}`), 204);
  });

  it('protects only a deployed node, and fixes its class and interfaces', async () => {
    const { uuid } = await cloud.createNode({ resource_class: 'small' });
    assertRefusal(await patch(uuid, ['add', '/protected', true]), 409, /can only be made protected in/);
    assertStatus(await patch(uuid, ['add', '/resource_class', 'large']), 200);
    await drive(uuid, 'manage', 'adopt');
    assertRefusal(await patch(uuid, ['add', '/resource_class', 'small']), 409, /can not have resource_class updated/);
    assertRefusal(await patch(uuid, ['add', '/network_interface', 'flat']), 409, /or in maintenance mode\.$/);
    assertStatus(await patch(uuid, ['add', '/protected', true], ['add', '/protected_reason', 'why']), 200);
    for (const verb of ['deleted', 'rebuild']) assertRefusal(await send(uuid, verb), 403, /is protected/);
    assertHas((await patch(uuid, ['add', '/protected', false])).body, { protected_reason: null });
  });

  it('undeploys a retired node to manageable, and never provides it', async () => {
    const { uuid } = await cloud.createNode();
    await drive(uuid, 'manage', 'adopt');
    assertStatus(await patch(uuid, ['add', '/retired_reason', 'old']), 400);
    assertStatus(await patch(uuid, ['add', '/retired', true], ['add', '/retired_reason', 'old']), 200);
    assertHas(await drive(uuid, 'deleted'), { provision_state: 'manageable', last_error: null });
    assertRefusal(await send(uuid, 'provide'), 400, /because it is retired\.$/);
    assertHas((await patch(uuid, ['add', '/retired', false])).body, { retired_reason: null });
    await drive(uuid, 'provide');
    assertRefusal(await patch(uuid, ['add', '/retired', true]), 409, /can not have 'retired' set/);
  });

  it('skips cleaning where it is turned off, which makes even a retired node available', async () => {
    const { uuid } = await cloud.createNode({
      automated_clean: false,
      retired: true,
      driver_info: { lab_fail: 'clean' },
    });
    assertHas(await drive(uuid, 'manage', 'adopt', 'deleted'), { provision_state: 'available', last_error: null });
  });

  it('takes any VIF for a noop node, and keeps none', async () => {
    const { uuid } = await cloud.createNode();
    assertStatus(await ironic(`POST /nodes/${uuid}/vifs`, { id: randomUUID() }), 204);
    assert.deepEqual((await ironic(`GET /nodes/${uuid}/vifs`)).body, { vifs: [] });
  });

  it('cannot clean a flat node that has no port', async () => {
    const { uuid } = await cloud.createNode({ network_interface: 'flat' });
    const node = await drive(uuid, 'manage', 'provide');
    assertHas(node, { provision_state: 'clean failed', maintenance: false });
    assert.match(node.last_error!, /No available PXE-enabled ports/);
  });

  it('deploys a flat node only with a VIF, which has its MAC until the undeploy detaches it', async () => {
    const { uuid } = await cloud.createNode({ network_interface: 'flat', automated_clean: false });
    const [address, vifs, neutron] = [cloud.uniqueMac(), `/nodes/${uuid}/vifs`, client('network')];
    await ironic('POST /ports', { node_uuid: uuid, address });
    const failed = await drive(uuid, 'manage', 'provide', 'active');
    assertHas(failed, { provision_state: 'deploy failed' });
    assert.match(failed.last_error!, /^Failed to prepare to deploy: No VIFs found for node/);

    const { id } = (await neutron('POST /ports', { port: { network_id: await cloud.networkId('lab-net') } })).body.port;
    const port = async () => (await neutron(`GET /ports/${id}`)).body.port;
    assertRefusal(await ironic(`POST ${vifs}`, { id: randomUUID() }), 500, /can not update Neutron port/);
    assertStatus(await ironic(`POST ${vifs}`, { id }), 204);
    assertRefusal(await ironic(`POST ${vifs}`, { id }), 409, /is already attached/);
    assertRefusal(await ironic(`POST ${vifs}`, { id: randomUUID() }), 400, /not enough free physical ports/);
    assert.deepEqual((await ironic(`GET ${vifs}`)).body, { vifs: [{ id }] });
    const [nic] = await nicsOf(uuid);
    assertHas(nic, { internal_info: { tenant_vif_port_id: id } });
    assertRefusal(await ironic(`DELETE /ports/${nic.uuid}`), 409, /as it is bound to VIF/);

    assertHas(await drive(uuid, 'active'), { provision_state: 'active' });
    assertHas(await port(), { mac_address: address, status: 'ACTIVE', device_id: '' });
    await drive(uuid, 'deleted');
    assert.notEqual((await port()).mac_address, address);
    assertRefusal(await ironic(`DELETE ${vifs}/${id}`), 400, /because it is not attached to it/);

    // A VIF does not hold up the node's removal, and its port is left with the machine's MAC.
    assertStatus(await ironic(`POST ${vifs}`, { id }), 204);
    assertStatus(await ironic(`DELETE /nodes/${uuid}`), 204);
    assertHas(await port(), { mac_address: address, status: 'DOWN' });
  });

  for (const [step, verbs, outcome] of FAILURES) {
    it(`ends in ${outcome.provision_state} when the ${step} step fails`, async () => {
      const { uuid } = await cloud.createNode({ driver_info: { lab_fail: step }, instance_uuid: randomUUID() });
      const node = await drive(uuid, ...verbs);
      assertHas(node, outcome);
      assert.match(node.last_error!, new RegExp(`lab_fail=${step}`));
    });
  }

  it('keeps last_error and maintenance after a failed clean is managed, until a verb starts work', async () => {
    const { uuid } = await cloud.createNode({ driver_info: { lab_fail: 'clean' } });
    const node = await drive(uuid, 'manage', 'provide', 'manage');
    assertHas(node, { provision_state: 'manageable', maintenance: true });
    assert.match(node.last_error!, /lab_fail=clean/);
    assertStatus(await ironic(`DELETE /nodes/${uuid}/maintenance`), 202);
    assertHas(await drive(uuid, 'inspect'), { maintenance: false, fault: null, last_error: null });
  });

  it('locks a node during a power change', async () => {
    const { uuid } = await cloud.createNode({ driver_info: { lab_delay: LOCK_SECONDS } });
    assertStatus(await ironic(`PUT /nodes/${uuid}/states/power`, { target: 'power on' }), 202);
    const replies = await Promise.all([
      patch(uuid, ['add', '/extra/a', 1]),
      send(uuid, 'manage'),
      ironic(`DELETE /nodes/${uuid}`),
    ]);
    for (const reply of replies) assertRefusal(reply, 409, locked);
    assertHas(await settled(uuid), { power_state: 'power on', target_power_state: null });
  });

  it('refuses a patch and a repeated verb during a transition', async () => {
    const { uuid } = await cloud.createNode();
    await drive(uuid, 'manage');
    await patch(uuid, ['add', '/driver_info/lab_delay', LOCK_SECONDS / 2]);
    assertStatus(await send(uuid, 'provide'), 202);
    assertHas(await cloud.node(uuid), { provision_state: 'cleaning', target_provision_state: 'available' });
    assertRefusal(await patch(uuid, ['add', '/extra/a', 1]), 409, /while a state transition is in progress/);
    assertRefusal(await send(uuid, 'provide'), 409, locked);
  });
});
