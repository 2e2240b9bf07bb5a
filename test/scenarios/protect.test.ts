// `protect: true`, by every route.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { eventually } from '../support/eventually.js';
import { hostSpec } from '../support/ironic.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, idsByName, LONG, untilMembersReady } from '../support/pools.js';
import { poolSpec, scalingPoolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster } from '../support/suite.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

const REFUSED = { code: 'Refused', message: /protected.*first apply its spec without protect/ };

describe('protect: true', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { workerOptions: { env: NO_PROXY } });

  const handle = (ref: string) => t.temporal.workflow.getHandle(ref);
  const untilTold = (ref: string, text: RegExp, times = 1) =>
    eventually(async () => (await t.muster.explain(ref)).story.filter((it) => text.test(it.text)).length === times);

  async function cancelOnlyPauses(ref: string, times = 1) {
    const { runId } = await handle(ref).describe();
    await handle(ref).cancel();
    await untilTold(ref, /cancelled in Temporal.*only pauses/, times);
    await eventually(async () => (await handle(ref).describe()).runId !== runId);
    const { paused, deleting } = await t.status(ref);
    assert.deepEqual([paused, deleting], [true, undefined]);
    await t.muster.resume(ref);
  }

  it('keeps a server through delete, prune, --replace, the signals and Cancel, until a spec lifts it', async () => {
    const open = { ...serverSpec('db'), labels: { env: 'prod' } };
    const spec = { ...open, protect: true };
    const { ref } = await applyUntilReady(t, spec);
    const before = await idsByName(t);
    t.cloud.proxy.resetLog();

    await assert.rejects(t.muster.delete(ref), REFUSED);
    await assert.rejects(t.muster.delete(ref, { keep: true }), REFUSED);
    await assert.rejects(t.muster.replace(ref), REFUSED);
    const input = JSON.stringify({ ...poolSpec('other', 0), labels: open.labels });
    const pruned = await t.cli(['apply', '-f', '-', '--prune', '-l', 'env=prod', '--yes'], { input });
    assert.equal(pruned.code, 1);
    assert.match(pruned.stdout + pruned.stderr, /server\/db.*protected/);
    // Lifting and replacing in one apply is refused too.
    for (const from of [spec, open]) {
      const larger = { ...from, server: { ...from.server, flavor: 'small' } };
      assert.equal((await t.muster.plan(larger, { replace: true })).items[0]!.action, 'refused');
      await assert.rejects(t.muster.apply(larger, { replace: true }), /protected, so a replacement for server.flavor/);
    }
    assert.equal((await t.muster.apply(spec, { replace: true }))[0]!.outcome, 'unchanged');
    await handle(ref).signal('delete');
    await handle(ref).signal('keep');
    await untilTold(ref, /^Refused .* as it is protected/, 2);
    await cancelOnlyPauses(ref);
    await cancelOnlyPauses(ref, 2);

    await handle(ref).terminate();
    const [orphan] = (await t.muster.orphans('test', { delete: true })).orphans;
    assert.match(orphan!.note!, /server\/db was protected/);
    await t.muster.apply({ ...spec, server: { ...spec.server, flavor: 'small' } }, { replace: true });
    assert.equal((await t.until(ref, 'Blocked')).problem?.reason, 'ReplaceRequired');
    // The protection of an outdated server can be lifted too.
    await t.muster.apply({ ...open, server: { ...spec.server, flavor: 'small' } });
    await applyUntilReady(t, spec);
    assert.deepEqual([await idsByName(t), t.cloud.proxy.writes()], [before, []]);

    await t.muster.apply(open);
    await t.muster.delete('pool/other');
    await handle(ref).cancel();
    await t.muster.wait(ref, { for: 'deleted', ...LONG });
    await t.cloud.assertEmpty();
  });

  it("keeps a pool's members, also from an image that is new, and lets the pool scale", async () => {
    const image = t.cloud.unique('base');
    const imageId = await t.cloud.addImage(image);
    const open = poolSpec('web', 2, { image });
    const spec = { ...open, protect: true };
    const { ref } = await applyUntilReady(t, open);
    await t.muster.apply(spec);
    await assert.rejects(t.muster.delete('server/web-0'), /member of pool\/web, which is protected/);
    await t.until('server/web-0', (status) => status.protected && status.phase === 'Ready');
    const before = await idsByName(t);

    await assert.rejects(t.muster.delete(ref, { force: true }), REFUSED);
    await assert.rejects(t.muster.scale(ref, 0), REFUSED);
    await assert.rejects(t.muster.scale(ref, 2, { remove: ['server/web-0'] }), REFUSED);
    await assert.rejects(t.muster.apply({ ...open, replicas: 0 }), REFUSED);
    await assert.rejects(t.muster.apply({ ...scalingPoolSpec('web', { max: 2 }, { image }), protect: true }), REFUSED);
    await assert.rejects(
      t.muster.apply({ ...spec, server: { ...spec.server, flavor: 'small' } }, { replace: true }),
      REFUSED,
    );
    await t.cloud.repointImage(image, imageId);
    await assert.rejects(t.muster.apply(spec, { replace: true }), REFUSED);
    await assert.rejects(t.muster.replace('server/web-0'), REFUSED);
    await handle(ref).signal('forceDelete');
    await handle('server/web-0').signal('delete');
    await Promise.all([ref, 'server/web-0'].map((each) => untilTold(each, /^Refused a delete/)));
    await cancelOnlyPauses('server/web-0');
    await cancelOnlyPauses(ref);
    await untilMembersReady(t, ref, 2);
    assert.deepEqual(await idsByName(t), before);

    await t.muster.scale(ref, 1, { remove: ['server/web-0'] });
    await untilMembersReady(t, ref, 1);
    await t.muster.rollback(ref, { to: 1 });
    assert.equal((await t.muster.spec(ref)).protect, true);
    await t.muster.apply(open);
    await deleteToNothing(t, ref);
  });

  it('calls off a replacement that drains, and holds through a reset that repeats a delete', async () => {
    const answers = { ready: 200, remove: 425 };
    const hook = await startWebhook(answers);
    const open = serverSpec('db', { register: hook.plain });
    const { ref, serverId } = await applyUntilReady(t, open);
    const { runId } = await handle(ref).describe();
    await t.muster.replace(ref);
    await t.until(ref, ({ step }) => hook.of('remove').length > 0 && /wait/i.test(step ?? ''));
    await t.muster.apply({ ...open, protect: true });
    answers.remove = 200;
    assert.equal((await t.until(ref, 'Ready')).serverId, serverId);

    await t.muster.apply(open);
    await t.muster.refresh(ref);
    await eventually(async () => (await handle(ref).describe()).runId !== runId);
    // To the run's first task, and then to a later one.
    for (const round of [1, 2]) {
      await t.until(ref, 'Ready');
      const { eventId } = (await handle(ref).fetchHistory()).events!.findLast(
        (it) => it.workflowTaskCompletedEventAttributes,
      )!;
      await t.muster.apply({ ...open, protect: true });
      await handle(ref).signal('delete');
      await untilTold(ref, /^Refused a delete/, round);
      const workflowExecution = { workflowId: ref };
      const reset = { workflowExecution, workflowTaskFinishEventId: eventId, reason: 'test', requestId: randomUUID() };
      await t.temporal.workflowService.resetWorkflowExecution({ namespace: t.namespace, ...reset });
      await t.until(ref, (status) => status.protected && status.phase === 'Ready');
      assert.deepEqual(await idsByName(t), { db: serverId });
      await t.muster.apply(open);
    }
    await deleteToNothing(t, ref);
  });

  it('keeps a deployed host from being erased', async () => {
    const open = hostSpec(t.cloud, 'metal');
    const { ref, nodeUuid } = await applyUntilReady(t, { ...open, protect: true });
    await assert.rejects(t.muster.delete(ref), REFUSED);
    await assert.rejects(t.muster.apply({ ...open, protect: true, image: undefined }, { replace: true }), REFUSED);
    await cancelOnlyPauses(ref);
    assert.equal((await t.cloud.node(nodeUuid!)).provision_state, 'active');
    await t.muster.apply(open);
    await deleteToNothing(t, ref);
  });
});
