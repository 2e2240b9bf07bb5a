import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { onLab } from '../support/cloud.js';
import { labStandaloneIronic } from '../support/cloud-target.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, hostSpec, IMAGE, operator, VERBS, verbsSent } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';

describe('A host', () => {
  it('is inspected, deployed, watched, replaced and removed, though answers are lost', async () => {
    const t = await startMuster();
    const ironic = operator(t.cloud);
    const mac = t.cloud.uniqueMac();
    await t.secrets.write('bmc', 'planted-bmc-password');
    await t.secrets.write('init', '#cloud-config planted-user-data');
    const spec = hostSpec(t.cloud, 'h', {
      bootMac: mac.toUpperCase().replaceAll(':', '-'),
      driverInfo: { ipmi_password: { secret: 'bmc' } },
      userData: { secret: 'init' },
      rootDevice: { serial: 'S1' },
      bootMode: 'uefi',
      inspect: true,
    });
    const ref = refOf(spec);
    for (const path of ['/nodes', '/ports']) {
      t.cloud.proxy.on({ method: 'POST', path }, fault.forwardThenAnswer(504), { times: 1 });
    }
    t.cloud.proxy.on(VERBS, fault.forwardThenAnswer(504), { skip: 2, times: 2 });
    await t.muster.apply(spec);
    const uuid = (await t.until(ref, 'Ready')).nodeUuid!;
    const node = await t.cloud.node(spec.name);
    assert.deepEqual([node.uuid, node.provision_state, node.power_state], [uuid, 'active', 'power on']);
    const { image_source, image_os_hash_value, root_device, capabilities } = node.instance_info;
    assert.deepEqual(
      [image_source, image_os_hash_value, root_device, capabilities],
      [IMAGE.url, IMAGE.checksum, { serial: 'S1' }, { boot_mode: 'uefi' }],
    );
    assert.deepEqual(
      (await ironic.ports(uuid)).map(({ address }) => address),
      [mac],
    );
    assert.deepEqual(verbsSent(t.cloud), ['manage', 'inspect', 'provide', 'active']);
    assert.match(t.cloud.proxy.requests(VERBS).at(-1)!.body.configdrive.user_data, /planted-user-data/);

    // Ready is idle: audits go by and add nothing to its history.
    const historyLength = async () => (await t.temporal.workflow.getHandle(ref).describe()).historyLength;
    const audits = async (count: number) => {
      t.cloud.proxy.resetLog();
      await eventually(() => t.cloud.proxy.count({ method: 'GET', path: '/nodes' }) >= count);
    };
    await audits(2);
    const events = await historyLength();
    await audits(2);
    assert.equal(await historyLength(), events);

    await ironic.call('PUT', `/nodes/${uuid}/maintenance`, { reason: 'new fan' });
    await ironic.call('PUT', `/nodes/${uuid}/states/power`, { target: 'power off' });
    const degraded = await t.until(ref, (status) => status.phase === 'Degraded' && status.powerState === 'power off');
    assert.deepEqual([degraded.problem!.reason, degraded.problem!.fault], ['NodeInMaintenance', 'new fan']);
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await ironic.call('DELETE', `/nodes/${uuid}/maintenance`);
    await t.until(ref, 'Ready');
    assert.equal((await t.cloud.node(uuid)).power_state, 'power on');

    const next = { ...spec, online: false, image: { ...IMAGE, url: `${IMAGE.url}.2` } };
    await assert.rejects(t.muster.apply(next), /--replace/);
    await t.muster.apply(next, { replace: true });
    await t.until(ref, 'Ready');
    const replaced = await t.cloud.node(uuid);
    assert.deepEqual([replaced.instance_info.image_source, replaced.power_state], [next.image.url, 'power off']);

    await t.muster.delete(ref);
    await t.until(ref, 'Deleted');
    assert.deepEqual(verbsSent(t.cloud), ['deleted', 'active', 'deleted']);
    assert.deepEqual(await t.reserved(), {});
    await t.cloud.assertEmpty();
    assert.doesNotMatch(`${await t.histories()} ${t.logs()}`, /planted-(bmc|user)/);
  });

  it('erases nothing without consent, when it is applied or deleted', async () => {
    const t = await startMuster();
    const registered = hostSpec(t.cloud, 'registered', { erase: undefined, image: undefined });
    const unconsented = hostSpec(t.cloud, 'unconsented', { erase: undefined });
    const external = hostSpec(t.cloud, 'external', { externallyProvisioned: true });
    const kept = hostSpec(t.cloud, 'kept', { externallyProvisioned: true });
    await t.muster.apply([registered, unconsented, external, kept]);
    assert.equal((await t.until(refOf(registered), 'Ready')).provisionState, 'manageable');
    assert.equal((await t.until(refOf(unconsented), failing('EraseRequired'))).phase, 'Blocked');
    for (const spec of [external, kept]) assert.equal((await t.until(refOf(spec), 'Ready')).provisionState, 'active');

    const notesOn = async (spec) => (await t.muster.plan([spec])).items[0].notes;
    assert.deepEqual(await notesOn(registered), []);
    assert.deepEqual(await notesOn({ ...registered, erase: true }), [
      'Its disks would be erased, unless the conductor has automated cleaning off.',
    ]);

    for (const spec of [registered, external]) await t.temporal.workflow.getHandle(refOf(spec)).terminate();
    const { orphans } = await t.muster.orphans('admin', { delete: true });
    const deleted = Object.fromEntries(orphans.map((orphan) => [orphan.owner, orphan.deleted]));
    assert.deepEqual(deleted, { [refOf(registered)]: true, [refOf(external)]: false });

    await t.muster.apply(external);
    for (const spec of [unconsented, external]) await t.muster.delete(refOf(spec));
    await t.muster.delete(refOf(kept), { keep: true });
    for (const spec of [unconsented, external]) await t.until(refOf(spec), 'Deleted');
    const left = (await t.until(refOf(kept), 'Deleted')).kept!;
    assert.deepEqual(
      (await t.cloud.nodes()).map((node) => [node.uuid, node.provision_state, node.extra]),
      [[left[0].id, 'active', {}]],
    );
    assert.deepEqual(new Set(verbsSent(t.cloud)), new Set(['manage', 'adopt']));
    assert.equal(t.cloud.proxy.count({ path: /states\/power/ }), 0);
  });

  // The lab's standalone Ironic asks for a password.
  for (const ironicAuth of [{ username: 'user', password: 'planted-word' }, ...(onLab ? [] : ['none' as const])]) {
    it(`runs on an Ironic without Keystone (${ironicAuth === 'none' ? 'none' : 'http_basic'})`, async () => {
      const t = await startMuster({ cloud: { simulator: { ironicAuth } } });
      const { endpoint, login } = onLab
        ? await labStandaloneIronic()
        : {
            endpoint: t.cloud.simulator!.authUrl.replace('/identity/v3', '/baremetal'),
            login: ironicAuth === 'none' ? { auth_type: 'none' } : { auth_type: 'http_basic', auth: ironicAuth },
          };
      await t.cloud.editClouds((clouds) =>
        Object.assign(clouds, { bifrost: { ...login, baremetal_endpoint_override: endpoint } }),
      );
      const spec = hostSpec(t.cloud, 'h', { cloud: 'bifrost' });
      const headers = {
        authorization: `Basic ${btoa(`${login.auth?.username}:${login.auth?.password}`)}`,
        'x-openstack-ironic-api-version': '1.80',
      };
      const states = async () =>
        (await (await fetch(`${endpoint}/v1/nodes`, { headers })).json()).nodes
          .filter(({ name }) => name === spec.name)
          .map((node) => node.provision_state);
      // This login may read the drivers, so a plan knows their interfaces before there is a node.
      const problemOf = async (change) => (await t.muster.plan([{ ...spec, ...change }])).items[0].problem!.message;
      assert.match(await problemOf({ driver: 'ilo' }), /has no driver ilo/);
      assert.match(await problemOf({ bios: { LogicalProc: 'Enabled' } }), /its interface is no-bios/);
      assert.match(await problemOf({ interfaces: { raid: 'ilo5' } }), /has no raid interface ilo5/);
      await t.muster.apply(spec);
      await t.until(refOf(spec), 'Ready');
      assert.deepEqual(await states(), ['active']);
      await t.muster.delete(refOf(spec));
      await t.until(refOf(spec), 'Deleted');
      assert.deepEqual(await states(), []);
    });
  }
});
