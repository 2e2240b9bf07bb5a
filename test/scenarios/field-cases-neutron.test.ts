// What users of other provisioners have met with ports, addresses and volumes.
import assert from 'node:assert/strict';
import { ADDRESS_CREATE, neutronRefusal } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, resetQuota, shareMuster } from '../support/suite.js';

const NETWORKED = { networks: ['lab-net'] };
const FLOATING = { ...NETWORKED, floatingIp: { network: 'public' } };

describe('field cases: Neutron and Cinder', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));

  it('ports leak on "No valid host"', async () => {
    const template = { ...FLOATING, flavor: 'unschedulable', bootVolume: { sizeGb: 1 } };
    await t.muster.apply(serverSpec('homeless', template, { maxAttempts: 1 }));
    const { problem } = await t.until('server/homeless', 'Failed');
    assert.match(problem!.fault!, /No valid host/);
    await t.cloud.assertEmpty();
    await deleteToNothing(t, 'server/homeless');
  });

  it('boot volume outlives the server', async () => {
    const { serverId, volumeId } = await applyUntilReady(t, serverSpec('backed', { bootVolume: { sizeGb: 1 } }));
    const attached = (await t.cloud.server(serverId!))['os-extended-volumes:volumes_attached'];
    assert.deepEqual(attached, [{ id: volumeId, delete_on_termination: true }]);
    // So it goes with its server even when that is not Muster's doing.
    await t.cloud.deleteServer(serverId!);
    await eventually(() => t.cloud.assertEmpty());
    await deleteToNothing(t, 'server/backed');
  });

  it('two builds take one floating IP', async () => {
    const member = t.cloud.session('test');
    const [external] = await member.list('network', '/networks?name=public', 'networks');
    const free = await member.create('network', '/floatingips', 'floatingip', { floating_network_id: external!.id });
    // The second of the two requests is refused, as the port has an address by then: ours.
    t.cloud.proxy.on(ADDRESS_CREATE, fault.forwardTwice(), { times: 1 });
    await applyUntilReady(t, poolSpec('pair', 2, FLOATING));

    const addresses = await t.cloud.floatingIps();
    const bound = addresses.filter(({ id }) => id !== free.id).map(({ port_id }) => port_id);
    assert.deepEqual(bound.sort(), (await t.cloud.ports()).map(({ id }) => id).sort());
    assert.equal(t.cloud.proxy.creates().length, 2);

    await t.muster.delete('pool/pair');
    await t.muster.wait('pool/pair', { for: 'deleted' });
    const left = (await t.cloud.floatingIps()).map(({ id, port_id }) => [id, port_id]);
    assert.deepEqual(left, [[free.id, null]]);
    await member.remove('network', `/floatingips/${free.id}`);
  });

  it('an address that is being made counts twice', async () => {
    const { proxy } = t.cloud;
    const first = proxy.on(ADDRESS_CREATE, fault.hold('after'), { times: 1 });
    const overQuota = neutronRefusal(409, 'OverQuota', "Quota exceeded for resources: ['floatingip'].");
    const second = proxy.on({ ...ADDRESS_CREATE, where: () => first.hits > 0 }, overQuota, { times: 1 });
    await t.muster.apply(poolSpec('close', 2, FLOATING));
    await eventually(() => proxy.requests(ADDRESS_CREATE).length >= 3 || proxy.creates().length > 2);
    first.release();
    await t.until('pool/close', 'Ready');
    assert.deepEqual([second.hits, proxy.creates().length, (await t.cloud.floatingIps()).length], [1, 2, 2]);
    await deleteToNothing(t, 'pool/close');
  });

  it("a quota that Nova's limits do not cover", async () => {
    await resetQuota(t, { ports: 0 });
    // As on a cloud that does not tell its members their Neutron quota.
    t.cloud.proxy.on({ service: 'network', path: /^\/quotas/ }, fault.answer(404));
    await t.muster.apply(serverSpec('portless', NETWORKED, { backoff: { initial: '1h' } }));
    const { problem } = await t.until('server/portless', 'Backoff');
    assert.deepEqual([problem?.reason, problem?.fault], ['QuotaExceeded', 'Maximum number of ports exceeded']);
    assert.match(problem!.remedy, /quota/);
    assert.deepEqual(await t.reserved(), {});
    await deleteToNothing(t, 'server/portless');
  });
});
