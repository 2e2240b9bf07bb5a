import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, hostSpec, IMAGE, operator, verbsSent } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';

const FLAT = { interfaces: { network: 'flat' } };
const PORT_CREATE = { service: 'network', method: 'POST', path: '/ports' } as const;

async function vifsOf(t: TestMuster, uuid: string) {
  const { vifs } = await operator(t.cloud).call<{ vifs: { id: string }[] }>('GET', `/nodes/${uuid}/vifs`);
  return vifs.map(({ id }) => id);
}

describe("A project admin's host on a flat network", () => {
  it('is not cleaned without networks; with them it is deployed, and deleted with no port left', async () => {
    const t = await startMuster();
    assert.equal((await t.cloud.request('admin', 'baremetal', 'GET', '/drivers')).status, 500);
    const bare = hostSpec(t.cloud, 'h', FLAT);
    const ref = refOf(bare);
    assert.equal((await t.muster.plan([bare])).items[0].problem?.reason, 'NetworksRequired');
    await t.muster.apply(bare);
    assert.equal((await t.until(ref, failing('NetworksRequired'))).provisionState, 'manageable');
    assert.deepEqual(verbsSent(t.cloud), ['manage']);

    t.cloud.proxy.on(PORT_CREATE, fault.forwardThenAnswer(504), { times: 1 });
    t.cloud.proxy.on({ method: 'POST', path: /\/vifs$/ }, fault.forwardThenAnswer(504), { times: 1 });
    const spec = { ...bare, networks: ['lab-net'] };
    await t.muster.apply(spec);
    const { nodeUuid: uuid, addresses } = await t.until(ref, 'Ready');
    const [port, ...others] = await t.cloud.ports();
    assert.deepEqual([others, port.mac_address, await vifsOf(t, uuid!)], [[], spec.bootMac, [port.id]]);
    assert.deepEqual(addresses, [
      { network: 'lab-net', address: port.fixed_ips[0].ip_address, version: 4, type: 'fixed' },
    ]);
    assert.equal((await t.cloud.node(uuid!)).provision_state, 'active');

    await t.muster.apply({ ...spec, image: { ...IMAGE, url: `${IMAGE.url}.2` } }, { replace: true });
    assert.deepEqual((await t.until(ref, 'Ready')).addresses, addresses);
    assert.deepEqual(await vifsOf(t, uuid!), [port.id]);

    await t.muster.delete(ref);
    await t.until(ref, 'Deleted');
    assert.deepEqual(verbsSent(t.cloud), ['manage', 'provide', 'active', 'deleted', 'active', 'deleted']);
    await t.cloud.assertEmpty();
  });

  it('has ports that follow the spec, and that stay with a machine that goes on running', async () => {
    const t = await startMuster();
    const spec = hostSpec(t.cloud, 'h', { ...FLAT, networks: ['lab-net'] });
    const ref = refOf(spec);
    const fixedIp = `10.42.${200 + (parseInt(spec.bootMac!.slice(-5, -3), 16) % 50)}.${1 + (parseInt(spec.bootMac!.slice(-2), 16) % 250)}`;
    const addresses = async () => (await t.cloud.ports()).map((port) => port.fixed_ips[0].ip_address);
    await t.muster.apply(spec);
    await t.until(ref, 'Ready');

    const refusals = [
      [{ networks: ['no-such-net'] }, /No network "no-such-net".* in networks\./],
      [{ networks: ['lab-net', 'lab-net'] }, /there are 2, and Ironic knows of 1/],
      [{ networks: [{ network: 'lab-net', mac: '02:00:00:00:00:01' }] }, /no free NIC with the MAC/],
      [{ networks: ['lab-net', 'lab-net'], inspect: true }, /Ironic knows of 1/],
      [{ networks: [{ network: 'lab-net', fixedIp: '10.43.0.9' }] }, /10.43.0.9 is not in 10.42.0.0\/16/],
      [{ networks: undefined }, /fails unless a Neutron port is attached/],
      [{ interfaces: { network: 'noop' } }, /noop, which attaches no ports/],
    ] as const;
    t.cloud.proxy.resetLog();
    for (const [change, why] of refusals)
      await assert.rejects(t.muster.apply({ ...spec, ...change }, { replace: true }), why);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    const fixed = { ...spec, networks: [{ network: 'lab-net', fixedIp }] };
    await t.muster.apply(fixed, { replace: true });
    await t.until(ref, 'Ready');
    assert.deepEqual(await addresses(), [fixedIp]);

    await t.muster.apply({ ...fixed, image: undefined }, { replace: true });
    assert.equal((await t.until(ref, 'Ready')).provisionState, 'available');
    assert.deepEqual(await addresses(), []);

    await t.muster.apply(fixed);
    await t.until(ref, 'Ready');
    await t.temporal.workflow.getHandle(ref).terminate();
    const { ports } = await t.muster.orphans('admin', { delete: true });
    assert.deepEqual(
      ports!.map(({ name, owner, deleted }) => [name, owner, deleted]),
      [[fixedIp, ref, false]],
    );

    await t.muster.apply(fixed);
    await t.until(ref, 'Ready');
    await t.muster.delete(ref, { keep: true });
    const { kept } = await t.until(ref, 'Deleted');
    assert.deepEqual(
      kept!.map(({ kind }) => kind),
      ['port', 'node'],
    );
    assert.deepEqual(
      (await t.cloud.ports()).map(({ id, description }) => [id, description]),
      [[kept![0].id, '']],
    );
  });

  it('leaves no port when its deploys fail, whether it is deleted or its workflow is terminated', async () => {
    const t = await startMuster();
    const failingHost = (stem: string) =>
      hostSpec(t.cloud, stem, {
        ...FLAT,
        networks: ['lab-net'],
        driverInfo: { lab_fail: 'deploy' },
        policy: { maxAttempts: 1 },
      });
    const [deleted, terminated] = [failingHost('deleted'), failingHost('terminated')];
    await t.muster.apply([deleted, terminated]);
    for (const spec of [deleted, terminated]) await t.until(refOf(spec), 'Failed');
    assert.equal((await t.cloud.ports()).length, 2);
    await t.temporal.workflow.getHandle(refOf(deleted)).terminate();
    // The new run makes no deploy, and so has only its spec to tell it of the port.
    await t.muster.apply({ ...deleted, erase: false });
    await t.until(refOf(deleted), 'Blocked');
    await t.muster.delete(refOf(deleted));
    await t.until(refOf(deleted), 'Deleted');
    await t.temporal.workflow.getHandle(refOf(terminated)).terminate();
    const { ports } = await t.muster.orphans('admin', { delete: true });
    assert.deepEqual(
      ports!.map(({ owner, deleted }) => [owner, deleted]),
      [[refOf(terminated), true]],
    );
    await eventually(() => t.cloud.assertEmpty());
  });
});
