import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { failing, hostSpec, IMAGE, operator, verbsSent } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';

const OTHER_IMAGE = { ...IMAGE, url: `${IMAGE.url}.2` };

describe('A host whose node an operator has flagged', () => {
  it('is refused a replacement while it is retired or protected, and stays active', async () => {
    const t = await startMuster();
    const ironic = operator(t.cloud);
    const spec = hostSpec(t.cloud, 'h');
    const [ref, next] = [refOf(spec), { ...spec, image: OTHER_IMAGE }];
    await t.muster.apply(spec);
    const uuid = (await t.until(ref, 'Ready')).nodeUuid!;
    t.cloud.proxy.resetLog();

    for (const flag of ['retired', 'protected']) {
      await ironic.set(uuid, `/${flag}`, true);
      const { ok, items } = await t.muster.plan([next], { replace: true });
      assert.deepEqual(
        [ok, items[0].action, items[0].problem?.reason, items[0].lost],
        [false, 'refused', 'NodeRefused', undefined],
      );
      await assert.rejects(t.muster.apply(next, { replace: true }), new RegExp(`is ${flag}.* unset --${flag} ${uuid}`));
      assert.equal((await t.status(ref)).phase, 'Ready');
      assert.equal((await t.muster.plan([spec], { replace: true })).ok, true);
    }
    await ironic.set(uuid, '/protected', false);

    // A new workflow has nobody to refuse, and stops before the undeploy.
    await t.temporal.workflow.getHandle(ref).terminate();
    await t.muster.apply(next, { replace: true });
    assert.match((await t.until(ref, 'Blocked')).problem!.message, /is retired/);
    await ironic.set(uuid, '/retired', false);
    await t.muster.retry(ref);
    await t.until(ref, failing('ReplaceRequired'));

    await ironic.set(uuid, '/protected', true);
    await t.muster.delete(ref);
    await t.until(ref, ({ problem }) => problem?.message.includes('is protected'));
    assert.deepEqual([t.cloud.proxy.writes(), (await t.cloud.node(uuid)).provision_state], [[], 'active']);

    await ironic.set(uuid, '/protected', false);
    await t.muster.retry(ref);
    await t.until(ref, 'Deleted');
    await t.cloud.assertEmpty();
  });

  it('never says that its disks are erased while automated cleaning is off', async () => {
    const t = await startMuster();
    const spec = hostSpec(t.cloud, 'h', { erase: undefined, image: undefined });
    const [ref, deployed] = [refOf(spec), { ...spec, erase: true, image: IMAGE }];
    await t.muster.apply(spec);
    const uuid = (await t.until(ref, 'Ready')).nodeUuid!;
    await t.cloud
      .session('system')
      .call('baremetal', 'PATCH', `/nodes/${uuid}`, [{ op: 'add', path: '/automated_clean', value: false }]);

    assert.match((await t.muster.plan([deployed])).items[0].notes.join(), /^Automated cleaning is off/);
    await t.muster.apply(deployed);
    assert.match((await t.until(ref, 'Ready')).warnings![0], /does not erase its disks/);
    const [{ notes, lost }] = await t.muster.planDelete([ref]);
    assert.deepEqual([notes.map((note) => /its data stays/.test(note)), lost ?? []], [[true], []]);
    await t.muster.delete(ref);
    await t.until(ref, 'Deleted');
    assert.doesNotMatch(JSON.stringify(await t.muster.explain(ref)), /erased|Clean the/);
  });

  it("ends Ironic's maintenance after a failed cleaning whose error is gone, and not an operator's", async () => {
    const t = await startMuster();
    const ironic = operator(t.cloud);
    const spec = hostSpec(t.cloud, 'h', {
      driverInfo: { lab_fail: 'clean' },
      policy: { backoff: { initial: '1h', max: '1h' } },
    });
    const ref = refOf(spec);
    await t.muster.apply(spec);
    const uuid = (await t.until(ref, 'Backoff')).nodeUuid!;
    // A power request clears the last error, as the power-off of poweroff_in_cleanfail does.
    const clearError = async () => {
      await ironic.call('PUT', `/nodes/${uuid}/states/power`, { target: 'power off' });
      assert.equal((await ironic.idle(uuid)).last_error, null);
    };
    await clearError();
    await t.muster.retry(ref);
    await t.until(ref, ({ phase, failures }) => phase === 'Backoff' && failures.CleaningFailed === 2);

    await ironic.call('PUT', `/nodes/${uuid}/maintenance`, { reason: 'cleaning the fans' });
    await clearError();
    await t.muster.retry(ref);
    assert.match((await t.until(ref, failing('NodeInMaintenance'))).problem!.message, /An operator/);
    assert.deepEqual(verbsSent(t.cloud), ['manage', 'provide', 'manage', 'provide']);
  });
});
