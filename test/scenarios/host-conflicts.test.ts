import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { parseDuration } from '../../model/duration.js';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, hostSpec, operator, verbsSent } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';
import { QUICK } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

const policy = { backoff: { initial: '1h' } };
const UNAUDITED = { workerOptions: { auditInterval: '1h' } };

describe('A host that meets a conflict', () => {
  it('names the other side and touches nothing; with consent it takes a running machine over', async () => {
    const t = await startMuster(UNAUDITED);
    const ironic = operator(t.cloud);
    const host = (stem, fields = {}) => hostSpec(t.cloud, stem, { policy, ...fields });
    const [byName, byMac, torn] = [host('by-name'), host('by-mac'), host('torn')];
    const namesake = await t.cloud.createNode({ name: byName.name });
    const running = await t.cloud.createNode({ name: t.cloud.unique('old'), instance_uuid: randomUUID() });
    await t.cloud.createNode({ name: torn.name });
    for (const { bootMac } of [byMac, torn])
      await ironic.call('POST', '/ports', { node_uuid: running.uuid, address: bootMac });
    await ironic.move(running.uuid, 'manage', 'adopt');
    await t.cloud.addSystemCloud();
    const cases = [
      [byName, 'ForeignOwner', namesake.uuid],
      [byMac, 'NodeAssociated', `${running.uuid}.*${running.instance_uuid}.*${byMac.bootMac}`],
      [torn, 'MacInUse', running.uuid],
      [host('driver', { cloud: 'system', driver: 'ipmj' }), 'InvalidRequest', 'no driver ipmj'],
      [host('secret', { driverInfo: { ipmi_password: { secret: 'nil' } } }), 'SecretMissing', 'nil'],
      [host('member', { cloud: 'test' }), 'Forbidden', 'may not enroll'],
    ] as const;
    const { items } = await t.muster.plan(cases.map(([spec]) => spec));
    assert.deepEqual(
      items.map(({ problem }) => problem?.reason),
      cases.map(([, reason]) => reason),
    );
    const [taken, fresh] = (await t.muster.plan([byMac, host('fresh')], { adopt: true })).items;
    assert.deepEqual([taken.create, taken.problem, fresh.create], [0, undefined, 1]);
    assert.match(`${taken.notes} / ${fresh.notes}`, /never erased.* \/ Its disks would be erased/);
    await t.muster.apply(cases.map(([spec]) => spec));
    for (const [spec, reason, words] of cases) {
      const { problem } = await t.until(refOf(spec), 'Blocked');
      assert.equal(problem!.reason, reason);
      assert.match(problem!.message, new RegExp(words));
    }
    await assert.rejects(t.muster.apply(host('typo', { bootMac: '52:54:00:12:34' })), /must be a MAC address/);
    const others = cases.map(([spec]) => spec).filter((spec) => spec !== byMac);
    for (const spec of others) await t.muster.delete(refOf(spec));
    for (const spec of others) await t.until(refOf(spec), 'Deleted');
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.muster.apply(byMac, { adopt: true });
    assert.equal((await t.until(refOf(byMac), 'Ready')).nodeUuid, running.uuid);
    assert.notEqual((await t.cloud.node(byMac.name)).instance_uuid, running.instance_uuid);

    // Consent takes nothing from a host of this installation that is still open.
    const thief = host('thief', { bootMac: byMac.bootMac });
    await t.muster.apply(thief, { adopt: true });
    assert.match((await t.until(refOf(thief), 'Blocked')).problem!.message, new RegExp(refOf(byMac)));

    await t.muster.delete(refOf(byMac));
    assert.equal((await t.until(refOf(byMac), 'Deleted')).kept![0].id, running.uuid);
    assert.deepEqual([(await t.cloud.node(running.uuid)).provision_state, verbsSent(t.cloud)], ['active', []]);
    assert.ok(t.cloud.proxy.requests({ path: '/ports/detail' }).every(({ query }) => query.address || query.node_uuid));
  });

  it('keeps a node that another host enrolled, and forgets it once it has let it go', async () => {
    const t = await startMuster(UNAUDITED);
    const registered = { erase: undefined, image: undefined };
    const first = hostSpec(t.cloud, 'first', registered);
    const { nodeUuid } = await applyUntilReady(t, first);
    await t.temporal.workflow.getHandle(refOf(first)).terminate();
    const second = hostSpec(t.cloud, 'second', { ...registered, bootMac: first.bootMac });
    await t.muster.apply(second, { adopt: true });
    assert.equal((await t.until(refOf(second), 'Ready')).nodeUuid, nodeUuid);
    await t.muster.delete(refOf(second));
    assert.equal((await t.until(refOf(second), 'Deleted')).kept![0].id, nodeUuid);

    const elsewhere = t.cloud.unique('elsewhere');
    await operator(t.cloud).set(nodeUuid!, '/name', elsewhere);
    await t.muster.apply({ ...second, bootMac: t.cloud.uniqueMac() }, { adopt: true });
    assert.notEqual((await t.until(refOf(second), 'Ready')).nodeUuid, nodeUuid);
    const { name, extra } = await t.cloud.node(nodeUuid!);
    assert.deepEqual([name, extra], [elsewhere, {}]);
  });

  it("times the wait for a node that it is to adopt from that wait's start", async () => {
    const t = await startMuster(UNAUDITED);
    const spec = hostSpec(t.cloud, 'h', { policy: { ...QUICK, stepTimeout: '1s' } });
    const { uuid } = await t.cloud.createNode({ name: spec.name });
    const strand = (body) => {
      const node = (body.nodes ?? [body]).find((candidate) => candidate.uuid === uuid);
      Object.assign(node ?? {}, { provision_state: 'deploying', target_provision_state: 'active' });
    };
    t.cloud.proxy.on({ service: 'baremetal', method: 'GET', path: /^\/nodes/ }, fault.transform(strand));
    await t.muster.apply(spec, { adopt: true });
    const { problem } = await t.until(refOf(spec), ({ failures }) => failures.StepTimeout! >= 6);
    // Five waits of at least three quarters of 0.3, 0.6, 1, 1 and 1 s came after the first second.
    assert.ok(parseDuration(/after (.*)\.$/.exec(problem!.message)![1].replaceAll(' ', '')) >= 3000, problem!.message);
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });

  it('leaves no half-enrolled node when it loses the race for a MAC, and names who has its instance', async () => {
    const t = await startMuster(UNAUDITED);
    const ironic = operator(t.cloud);
    const rival = await t.cloud.createNode();
    const spec = hostSpec(t.cloud, 'h', { policy });
    const ref = refOf(spec);
    const port = t.cloud.proxy.on({ method: 'POST', path: '/ports' }, fault.hold('before'));
    await t.muster.apply(spec);
    await eventually(() => port.held === 1);
    await ironic.call('POST', '/ports', { node_uuid: rival.uuid, address: spec.bootMac });
    port.release();
    assert.match((await t.until(ref, failing('MacInUse'))).problem!.message, new RegExp(rival.uuid));
    assert.deepEqual(
      (await t.cloud.nodes()).map(({ uuid }) => uuid),
      [rival.uuid],
    );

    const where = ({ body }) => body.some(({ path }) => path === '/instance_uuid');
    const claim = t.cloud.proxy.on({ method: 'PATCH', where }, fault.hold('before'));
    await t.muster.apply({ ...spec, bootMac: t.cloud.uniqueMac() });
    await eventually(() => claim.held === 1);
    const [{ value: instance }] = t.cloud.proxy.requests({ method: 'PATCH', where })[0].body;
    await ironic.set(rival.uuid, '/instance_uuid', instance);
    claim.release();
    const { problem } = await t.until(ref, failing('NodeAssociated'));
    assert.match(problem!.message, new RegExp(`${instance} is associated with node ${rival.uuid}`));
    await ironic.set(rival.uuid, '/instance_uuid', undefined);
    await t.muster.retry(ref);
    await t.until(ref, 'Ready');
    assert.equal((await t.cloud.node(spec.name)).instance_uuid, instance);
  });
});
