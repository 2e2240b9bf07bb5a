import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, operator, verbsSent } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';
import { serverSpec } from '../support/specs.js';

const ENROLL = { cloud: 'admin', driver: 'fake-hardware' };
const registered = (name, ironic) => serverSpec(name, { register: { ironic } });

describe("A server's Ironic registration", () => {
  it('enrolls a node though answers are lost, changes driverInfo in place, and removes it', async () => {
    const t = await startMuster();
    const name = t.cloud.unique('web');
    const ref = `server/${name}`;
    await t.secrets.write('bmc', 'planted-bmc-password');
    for (const method of ['POST', 'PATCH', 'PUT', 'DELETE']) {
      t.cloud.proxy.on({ service: 'baremetal', method }, fault.forwardThenAnswer(504), { times: 1 });
    }
    const driverInfo = { ipmi_password: { secret: 'bmc' }, ipmi_port: 623 };
    await t.muster.apply(registered(name, { ...ENROLL, driverInfo }));
    const { serverId, nodeUuid } = await t.until(ref, 'Ready');
    const [node, ...others] = await t.cloud.nodes();
    assert.deepEqual(
      [node.uuid, node.name, node.provision_state, node.instance_uuid, others],
      [nodeUuid, name, 'manageable', serverId, []],
    );

    await t.muster.apply(registered(name, { ...ENROLL, driverInfo: { ipmi_address: '127.0.0.1' } }));
    assert.equal((await t.until(ref, 'Ready')).serverId, serverId);
    assert.deepEqual((await t.cloud.node(name)).driver_info, { ipmi_address: '127.0.0.1' });

    await t.muster.delete(ref);
    await t.until(ref, 'Deleted');
    await t.cloud.assertEmpty();
    assert.deepEqual(verbsSent(t.cloud), ['manage']);
    assert.equal(t.cloud.proxy.count({ path: /maintenance/ }), 0);
    assert.doesNotMatch(`${await t.histories()} ${t.logs()}`, /planted-bmc-password/);
  });

  it('makes no server for a registration that is sure to fail', async () => {
    const t = await startMuster();
    const [taken, stale] = [t.cloud.unique('taken'), randomUUID()];
    await t.cloud.createNode({ name: taken });
    const held = await t.cloud.createNode({ instance_uuid: stale });
    await t.cloud.addSystemCloud();
    const cases = [
      [
        t.cloud.unique('a'),
        { ...ENROLL, cloud: 'system', driver: 'ipmj' },
        'InvalidRequest',
        /no driver ipmj.*fake-hardware/,
      ],
      [t.cloud.unique('b'), { ...ENROLL, driverInfo: { ipmi_password: { secret: 'nil' } } }, 'SecretMissing', /nil/],
      [t.cloud.unique('c'), { cloud: 'admin', node: 'nowhere' }, 'RegistrationFailed', /no node nowhere/],
      [
        t.cloud.unique('d'),
        { cloud: 'admin', node: held.uuid },
        'NodeAssociated',
        new RegExp(`${held.uuid}.*${stale}`),
      ],
      [t.cloud.unique('e'), { driver: 'fake-hardware' }, 'Forbidden', /may not enroll/],
      [taken, ENROLL, 'ForeignOwner', /already in Ironic/],
    ] as const;
    for (const [name, ironic] of cases) await t.muster.apply(registered(name, ironic));
    for (const [name, , reason, message] of cases) {
      assert.match((await t.until(`server/${name}`, failing(reason))).problem!.message, message);
    }
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });

  it("rolls back a node that fails verification, showing Ironic's error", async () => {
    const t = await startMuster();
    const name = t.cloud.unique('web');
    const spec = registered(name, { ...ENROLL, driverInfo: { lab_fail: 'verify' } });
    await t.muster.apply({ ...spec, policy: { maxAttempts: 1 } });
    const { problem } = await t.until(`server/${name}`, 'Failed');
    assert.equal(problem!.reason, 'RegistrationFailed');
    assert.match(problem!.fault!, /lab_fail=verify/);
    await t.cloud.assertEmpty();
  });

  it('learns of a failed verification that outlasted its call, instead of starting another', async () => {
    const t = await startMuster();
    const name = t.cloud.unique('web');
    const unseen = { service: 'baremetal', method: 'GET', where: () => verbsSent(t.cloud).length > 0 } as const;
    const outage = t.cloud.proxy.on(unseen, fault.answer(500));
    const spec = registered(name, { ...ENROLL, driverInfo: { lab_fail: 'verify' } });
    await t.muster.apply({ ...spec, policy: { ...spec.policy, maxAttempts: 1 } });
    await t.until(`server/${name}`, failing('CloudUnavailable'));
    await operator(t.cloud).idle(name);
    outage.remove();
    const { problem } = await t.until(`server/${name}`, 'Failed');
    assert.match(`${problem!.reason} ${problem!.fault}`, /^RegistrationFailed .*lab_fail=verify/);
    assert.deepEqual(verbsSent(t.cloud), ['manage']);
    await t.cloud.assertEmpty();
  });

  it('claims a node with consent to replace its instance, waits out a lock, and only releases it', async () => {
    const t = await startMuster();
    const { uuid } = await t.cloud.createNode({ instance_uuid: randomUUID(), extra: { rack: 'r1' } });
    const name = t.cloud.unique('web');
    const ref = `server/${name}`;
    const faultstring = `Node ${uuid} is locked by host h, please retry after the current operation is completed.`;
    const locked = fault.answer(409, { error_message: JSON.stringify({ faultcode: 'Client', faultstring }) });
    const lock = t.cloud.proxy.on({ service: 'baremetal', method: 'PATCH' }, locked);
    await t.muster.apply(registered(name, { cloud: 'admin', node: uuid }), { adopt: true });
    const { serverId } = await t.until(ref, failing('NodeBusy'));
    lock.remove();
    await t.until(ref, 'Ready');
    assert.equal((await t.cloud.node(uuid)).instance_uuid, serverId);

    await t.muster.delete(ref);
    await t.until(ref, 'Deleted');
    const node = await t.cloud.node(uuid);
    assert.deepEqual([node.instance_uuid, node.extra, node.provision_state], [null, { rack: 'r1' }, 'enroll']);
  });

  it('names both instances when it loses the race for a node, and leaves that node alone', async () => {
    const t = await startMuster();
    const { uuid } = await t.cloud.createNode({});
    const [name, rival] = [t.cloud.unique('web'), randomUUID()];
    const claim = t.cloud.proxy.on({ service: 'baremetal', method: 'PATCH' }, fault.hold('before'));
    await t.muster.apply({ ...registered(name, { cloud: 'admin', node: uuid }), policy: {} });
    await eventually(() => claim.held === 1);
    const [server] = await t.cloud.servers();
    await operator(t.cloud).set(uuid, '/instance_uuid', rival);
    claim.release();
    const { problem } = await t.until(`server/${name}`, 'Blocked');
    assert.equal(problem!.reason, 'NodeAssociated');
    assert.match(problem!.message, new RegExp(`${rival}, not ${server.id}`));
    assert.match(problem!.remedy, /--adopt/);
    assert.deepEqual([await t.cloud.servers(), (await t.cloud.node(uuid)).instance_uuid], [[], rival]);
  });

  it('goes with its server to the installation that adopts it', async () => {
    const t = await startMuster();
    const spec = registered(t.cloud.unique('web'), ENROLL);
    const ref = `server/${spec.name}`;
    await t.muster.apply(spec);
    const { nodeUuid } = await t.until(ref, 'Ready');
    const second = await t.secondInstallation();
    await second.muster.apply(spec, { adopt: true });
    assert.equal((await second.until(ref, 'Ready')).nodeUuid, nodeUuid);

    await t.muster.delete(ref);
    assert.deepEqual(
      (await t.until(ref, 'Deleted')).kept?.map(({ kind }) => kind),
      ['node', 'server'],
    );
    assert.equal((await t.cloud.nodes()).length, 1);
    await second.muster.delete(ref);
    await second.until(ref, 'Deleted');
    await t.cloud.assertEmpty();
  });
});
