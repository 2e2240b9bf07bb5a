import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { onLab } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, hostSpec, operator, VERBS, verbsSent } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';

const policy = { backoff: { initial: '200ms', max: '2s' } };
/** Seven hosts share the worker, each for several attempts. */
const PATIENTLY = { timeoutMs: 200_000 };

describe('A host that fails', () => {
  it("shows each step's reason and error, backs off, and recovers once the fault is gone", async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    await t.secrets.write('bmc', 'verify');
    const host = (step, fields = {}) => hostSpec(t.cloud, step, { driverInfo: { lab_fail: step }, policy, ...fields });
    const cases = [
      ['RegistrationFailed', host('verify', { driverInfo: { lab_fail: { secret: 'bmc' } } })],
      ['CleaningFailed', host('clean')],
      ['DeployFailed', host('deploy')],
      ['InspectionFailed', host('inspect', { inspect: true })],
      ['AdoptionFailed', host('adopt', { externallyProvisioned: true })],
      ['PowerFailed', host('power')],
      ['UndeployFailed', host('delete')],
    ] as const;
    await t.muster.apply(cases.map(([, spec]) => spec));

    const jitters = new Set<number>();
    const watch = async ([reason, spec]: (typeof cases)[number]) => {
      const ref = refOf(spec);
      if (reason === 'UndeployFailed') await t.until(ref, 'Ready', PATIENTLY).then(() => t.muster.delete(ref));
      const delays = await eventually(() => {
        const lines = t.logs().map((line) => JSON.parse(line));
        const found = lines.filter((line) => line.ref === ref && line.reason === reason).slice(0, 3);
        return found.length === 3 && found.map((line) => line.nextDelayMs);
      }, PATIENTLY);
      const { problem, failures, nodeUuid } = await t.until(ref, (status) => status.failures[reason]! >= 3);
      assert.deepEqual([problem!.reason, Object.keys(failures)], [reason, [reason]]);
      assert.match(problem!.fault!, /lab_fail=/);
      delays.forEach((ms, index) => {
        const share = ms / (200 * 2 ** index);
        assert.ok(share >= 0.75 && share <= 1, `${reason}: ${delays}`);
        jitters.add(share);
      });

      if (reason === 'RegistrationFailed') await t.secrets.write('bmc', 'nothing');
      else await operator(t.cloud).set(nodeUuid!, '/driver_info/lab_fail', undefined);
      const end = await t.until(ref, reason === 'UndeployFailed' ? 'Deleted' : 'Ready', PATIENTLY);
      if (end.phase === 'Ready') assert.deepEqual([end.failures, end.problem], [{}, undefined]);
      return verbsSent(t.cloud, nodeUuid).join(' ');
    };
    const [verify, clean, deploy, inspect] = await Promise.all(cases.map(watch));
    assert.match(verify, /^(manage ){4,}provide active$/);
    assert.match(clean, /^(manage provide ){4,}active$/);
    assert.match(deploy, /^manage provide (active deleted ){3,}active$/);
    assert.match(inspect, /^manage (inspect ){4,}provide active$/);
    assert.ok(jitters.size > 3);
    assert.deepEqual(
      (await t.cloud.nodes()).map((node) => [node.provision_state, node.maintenance]),
      Array(6).fill(['active', false]),
    );
  });

  it('gives up its slot for a pause in the middle of a step, and shows a deploy that is turned away', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    const deploys = { ...VERBS, where: ({ body }) => body.target === 'active' };
    const faultstring = 'Requested action cannot be performed due to lack of free conductor workers.';
    const full = t.cloud.proxy.on(deploys, fault.answer(503, { error_message: JSON.stringify({ faultstring }) }));
    const verify = t.cloud.proxy.on(VERBS, fault.hold('after'));
    const spec = hostSpec(t.cloud, 'h');
    const ref = refOf(spec);
    await t.muster.apply(spec);
    await eventually(() => verify.held === 1);
    assert.deepEqual(await t.reserved(), { hosts: 1 });
    await t.muster.pause(ref);
    verify.release();
    await eventually(async () => assert.deepEqual(await t.reserved(), {}) ?? true);

    await t.muster.resume(ref);
    assert.equal((await t.until(ref, failing('CloudUnavailable'))).problem!.fault, faultstring);
    full.remove();
    await t.until(ref, 'Ready');
    assert.equal((await t.cloud.node(spec.name)).provision_state, 'active');
  });

  it('respects an operator who takes over the maintenance after a failed clean', async () => {
    const t = await startMuster();
    const ironic = operator(t.cloud);
    const spec = hostSpec(t.cloud, 'h', { driverInfo: { lab_fail: 'clean' }, policy: { backoff: { initial: '1h' } } });
    const ref = refOf(spec);
    await t.muster.apply(spec);
    const uuid = (await t.until(ref, 'Backoff')).nodeUuid!;
    await ironic.set(uuid, '/driver_info/lab_fail', undefined);
    await ironic.call('PUT', `/nodes/${uuid}/maintenance`, { reason: 'new disk' });
    t.cloud.proxy.resetLog();
    await t.muster.retry(ref);
    assert.equal((await t.until(ref, failing('NodeInMaintenance'))).problem!.fault, 'new disk');
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await ironic.call('DELETE', `/nodes/${uuid}/maintenance`);
    await t.until(ref, 'Ready');
  });

  it('holds no slot in backoff, in a pause or when overdue, and can be deleted from each', async () => {
    const t = await startMuster({ workerOptions: { maxHosts: 1 } });
    const patient = { backoff: { initial: '1h' } };
    const specs = ['verify', 'clean', 'deploy'].map((step) =>
      hostSpec(t.cloud, step, { driverInfo: { lab_fail: step }, policy: patient }),
    );
    await t.muster.apply(specs);
    for (const spec of specs) await t.until(refOf(spec), 'Backoff');
    const states = await Promise.all(specs.map(async ({ name }) => (await t.cloud.node(name)).provision_state));
    assert.deepEqual([states, await t.reserved()], [['enroll', 'clean failed', 'available'], {}]);

    const driverInfo = { lab_delay: onLab ? 20 : 8, lab_fail: 'verify' };
    const slow = hostSpec(t.cloud, 'slow', { driverInfo, policy: { ...patient, stepTimeout: '500ms' } });
    const next = hostSpec(t.cloud, 'next', { erase: false, image: undefined });
    await t.muster.apply(slow);
    assert.match((await t.until(refOf(slow), failing('StepTimeout'))).problem!.message, /still in state "verifying"/);
    await t.muster.pause(refOf(slow));
    await t.muster.apply(next);
    // The slow one has no slot, but Ironic is still working on it.
    await t.until(refOf(next), 'Ready');
    const [first, second] = await Promise.all([slow, next].map(({ name }) => t.cloud.node(name)));
    assert.equal(first.provision_state, 'enroll');
    assert.ok(Date.parse(first.provision_updated_at) <= Date.parse(second.provision_updated_at));

    for (const spec of [...specs, slow, next]) await t.muster.delete(refOf(spec));
    for (const spec of [...specs, slow, next]) await t.until(refOf(spec), 'Deleted');
    await t.cloud.assertEmpty();
    assert.deepEqual(await t.reserved(), {});
  });
});
