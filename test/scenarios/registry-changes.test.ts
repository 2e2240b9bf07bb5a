import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, idsByName, untilMembersReady } from '../support/pools.js';
import { recordingRegistry } from '../support/registry.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

const inRack = (rack: string, more = {}) => ({ register: { custom: { racks: { rack } }, ...more } });

async function start() {
  const racks = recordingRegistry();
  const t = await startMuster({ workerOptions: { registries: { racks: racks.registry }, env: NO_PROXY } });
  return { t, racks };
}

async function startThreePlaces() {
  return {
    former: await startWebhook(),
    wrong: await startWebhook({ ready: 404, remove: 404 }),
    right: await startWebhook(),
  };
}

describe('a change of registries', () => {
  for (const [ref, specOf, names] of [
    ['server/web', (template) => serverSpec('web', template), ['web']],
    ['pool/web', (template) => poolSpec('web', 2, template), ['web-0', 'web-1']],
  ] as const) {
    it(`adds, changes and removes them on the running servers of ${ref}`, async () => {
      const { t, racks } = await start();
      const hook = await startWebhook();
      await applyUntilReady(t, specOf({}));
      const before = await idsByName(t);
      const [item] = (await t.muster.plan(specOf(inRack('r1')), { replace: true })).items;
      assert.deepEqual([item.action, item.replace, item.problem], ['update', 0, undefined]);

      await applyUntilReady(t, specOf(inRack('r1', hook.plain)));
      assert.deepEqual([racks.calls.length, hook.of('ready').length], [names.length, names.length]);

      // A mistake costs no registration.
      await t.muster.apply(specOf(inRack('nowhere', hook.plain)));
      assert.equal((await untilProblem(t, ref, 'RegistrationFailed')).problem.fault, 'There is no such rack.');
      await t.muster.apply(specOf(inRack('r2')), { replace: true });
      await t.until(ref, 'Ready');
      for (const name of names) {
        assert.deepEqual(racks.story(name), [
          `register ${name} r1`,
          `deregister ${name} r1 changed`,
          `register ${name} r2`,
        ]);
      }
      assert.deepEqual(
        hook.of('remove').map(({ headers }) => headers['muster-reason']),
        names.map(() => 'unregistered'),
      );
      assert.deepEqual([await idsByName(t), (await t.status(ref)).replicas?.outdated ?? 0], [before, 0]);

      // The stamps say so too, for an installation that has no history.
      const later = await t.secondInstallation({ workerOptions: { registries: { racks: racks.registry } } });
      const [adopted] = (await later.muster.plan(specOf(inRack('r2')), { adopt: true, replace: true })).items;
      assert.deepEqual([adopted.create, adopted.replace], [0, 0]);
      await deleteToNothing(t, ref);
    });
  }

  it('moves one member at a time to another place, so that a mistake stops at the first', async () => {
    const { t } = await start();
    const { former, wrong, right } = await startThreePlaces();
    await applyUntilReady(t, poolSpec('ci', 3, { register: former.plain }));
    await t.muster.apply(poolSpec('ci', 3, { register: wrong.plain }));
    await eventually(() => wrong.of('ready').length >= 3);
    await untilProblem(t, 'pool/ci', 'RegistrationFailed');
    assert.equal(former.of('remove').length, 1);

    await t.muster.apply(poolSpec('ci', 3, { register: right.plain }));
    await untilMembersReady(t, 'pool/ci', 3);
    assert.deepEqual([former.of('remove').length, right.of('ready').length, t.cloud.proxy.creates().length], [3, 3, 3]);
  });

  it('takes turns also after another change, and waits for no member that is paused or lacks quota', async () => {
    const { t } = await start();
    const { former, wrong, right } = await startThreePlaces();
    await t.cloud.setQuota({ instances: 3 });
    await t.muster.apply(poolSpec('ci', 4, { register: former.plain }));
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Waiting' && replicas?.ready === 3);
    await t.muster.apply(poolSpec('ci', 4, { register: wrong.plain, flavor: 'small' }));
    await t.muster.apply(poolSpec('ci', 4, { register: wrong.plain }));
    await eventually(() => wrong.of('ready').length >= 3);
    assert.equal(former.of('remove').length, 1);

    await t.muster.pause(`server/${former.of('remove')[0].body.name}`);
    await t.muster.apply(poolSpec('ci', 4, { register: right.plain }));
    await eventually(() => right.of('ready').length === 2);
    assert.equal(t.cloud.proxy.creates().length, 3);
  });

  it('reaches members that were outdated in between', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, poolSpec('ci', 1));
    await applyUntilReady(t, poolSpec('ci', 1, { flavor: 'small' }));
    await t.muster.apply(poolSpec('ci', 1, inRack('r1')));
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 0);
    assert.deepEqual([racks.calls, t.cloud.proxy.creates().length], [['register ci-0 r1'], 1]);
  });

  it('is made on a server that is picked up after a termination', async () => {
    const { t, racks } = await start();
    const hook = await startWebhook();
    await applyUntilReady(t, serverSpec('web', inRack('r1')));
    const before = await idsByName(t);
    await t.temporal.workflow.getHandle('server/web').terminate();
    await applyUntilReady(t, serverSpec('web', { register: hook.plain }));
    assert.deepEqual(
      [racks.calls, hook.of('ready').length],
      [['register web r1', 'deregister web r1 unregistered'], 1],
    );
    assert.deepEqual(await idsByName(t), before);
  });

  it('leaves a member that is outdated anyway with the registries that it was built for', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, poolSpec('ci', 1, inRack('r1')));
    await t.muster.apply(poolSpec('ci', 1, { ...inRack('r2'), flavor: 'small' }), { replace: true });
    await untilMembersReady(t, 'pool/ci', 1);
    const former = ['register ci-0 r1', 'deregister ci-0 r1 outdated', 'afterDelete ci-0 outdated'];
    assert.deepEqual([racks.story('ci-0'), racks.story('ci-1')], [former, ['register ci-1 r2']]);
  });

  it('never costs a server that the new registry does not accept, nor hides what becomes of that server', async () => {
    const { t } = await start();
    const answers = { ready: 425, remove: 200 };
    const hook = await startWebhook(answers);
    const { serverId } = await applyUntilReady(t, serverSpec('web'));
    await t.muster.apply(serverSpec('web', { register: hook.plain }, { registerTimeout: '1s' }));
    await untilProblem(t, 'server/web', 'RegistrationTimeout');
    assert.deepEqual(await idsByName(t), { web: serverId });

    await t.muster.apply(serverSpec('web', { register: hook.plain }));
    await eventually(async () => (await t.status('server/web')).step?.includes('accept'));
    await t.cloud.deleteServer(serverId!);
    await untilProblem(t, 'server/web', 'ServerGone');
  });
});
