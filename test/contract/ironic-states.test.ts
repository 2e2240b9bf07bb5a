import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { onLab } from '../support/cloud.js';
import { assertHas, assertStatus, cloud, contract } from './contract.js';
import { assertRefusal, drive, ironic, patch, send, settled } from './ironic-calls.js';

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
