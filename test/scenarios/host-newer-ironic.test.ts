// States, fields and settings that the lab's Ironic lacks or has off. The proxy answers as Ironic's source says.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, hostSpec, IMAGE, operator, verbsSent } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';

const NODE_READS = { service: 'baremetal', method: 'GET', path: /^\/nodes(\/[^/]+)?$/ } as const;

function showNodesWith(t: TestMuster, fields: object) {
  const change = (body) => void (body.nodes ?? [body]).forEach((node) => Object.assign(node, fields));
  return t.cloud.proxy.on(NODE_READS, fault.transform(change));
}

async function deployedHost() {
  const t = await startMuster();
  const spec = hostSpec(t.cloud, 'h');
  const ref = refOf(spec);
  await t.muster.apply(spec);
  const uuid = (await t.until(ref, 'Ready')).nodeUuid!;
  t.cloud.proxy.resetLog();
  return { t, spec, ref, uuid };
}

describe('A host on a newer Ironic', () => {
  it('is left alone after a failed servicing, and is still erased by a delete that comes meanwhile', async () => {
    const { t, spec, ref } = await deployedHost();
    const failed = { provision_state: 'service failed', target_provision_state: 'active' };
    const rule = showNodesWith(t, { ...failed, maintenance: true, fault: 'service failure' });
    assert.match((await t.until(ref, failing('NodeInMaintenance'))).problem!.remedy, /^Mend the fault/);
    rule.remove();
    const unmended = showNodesWith(t, failed);
    await t.until(ref, failing('UnexpectedState'));
    assert.equal((await t.muster.plan([spec])).items[0].lost, undefined);
    await t.muster.delete(ref);
    await t.until(ref, ({ deleting, phase }) => deleting && phase === 'Blocked');
    assert.deepEqual(t.cloud.proxy.writes(), []);
    unmended.remove();
    await t.until(ref, 'Deleted');
    assert.deepEqual(verbsSent(t.cloud), ['deleted']);
  });

  it('is refused what disable_power_off or a failed validation would stop, before the undeploy', async () => {
    const { t, spec, ref } = await deployedHost();
    const next = { ...spec, image: { ...IMAGE, url: `${IMAGE.url}.2` } };
    showNodesWith(t, { disable_power_off: true });
    await assert.rejects(t.muster.apply({ ...next, online: false }, { replace: true }), /has disable_power_off/);
    const network = { result: false, reason: 'Cleaning network is not set' };
    t.cloud.proxy.on(
      { path: /\/validate$/ },
      fault.transform((body: object) => ({ ...body, network })),
    );
    await assert.rejects(t.muster.apply(next, { replace: true }), /its network interface.*Cleaning network is not set/);
    await t.muster.apply({ ...spec, online: false });
    await t.until(ref, failing('NodeRefused'));
    assert.deepEqual(t.cloud.proxy.requests({ path: /\/states\// }), []);
  });

  it('is watched without being woken when lists leave its node out, as they do a child node', async () => {
    const { t, ref, uuid } = await deployedHost();
    t.cloud.proxy.on(
      { method: 'GET', path: '/nodes' },
      fault.transform(() => ({ nodes: [] })),
    );
    const historyLength = async () => (await t.temporal.workflow.getHandle(ref).describe()).historyLength;
    const events = await historyLength();
    await eventually(() => t.cloud.proxy.count({ method: 'GET', path: '/nodes' }) >= 3);
    assert.equal(await historyLength(), events);
    await operator(t.cloud).call('PUT', `/nodes/${uuid}/maintenance`, { reason: 'new fan' });
    await t.until(ref, failing('NodeInMaintenance'));
  });

  it('is made manageable first where available nodes may not be deleted', async () => {
    const { t, ref, uuid } = await deployedHost();
    const faultstring = `Can not delete node "${uuid}" while it is in provision state "available". Valid provision states to perform deletion are: "manageable, enroll, adopt failed", or set the node into maintenance mode`;
    const refusal = fault.answer(409, { error_message: JSON.stringify({ faultcode: 'Client', faultstring }) });
    t.cloud.proxy.on({ method: 'DELETE' }, () => (verbsSent(t.cloud).includes('manage') ? undefined : refusal));
    await t.muster.delete(ref);
    await t.until(ref, 'Deleted');
    await t.cloud.assertEmpty();
  });
});
