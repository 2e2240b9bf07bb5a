// What Muster cannot read, or does not know, is never taken for gone or for failed.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { refOf } from '../../model/ref.js';
import { watchLostCreateSignal } from '../../protocol/audit.js';
import { auditId } from '../../protocol/workflows.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { hostSpec } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';
import { serverNames } from '../support/pools.js';
import { eventsOf } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { applyUntilReady, reasonsMet, untilProblem } from '../support/suite.js';
import { describeRun } from '../support/temporal-runs.js';

describe('doubt', () => {
  it('a workflow that Temporal itself has paused is still the owner of its server', async () => {
    const t = await startMuster({ ownTemporal: { 'frontend.WorkflowPauseEnabled': true } });
    await applyUntilReady(t, serverSpec('web'));
    const request = { namespace: t.namespace, workflowId: 'server/web', requestId: randomUUID(), reason: 'A test' };
    await t.temporal.workflowService.pauseWorkflowExecution(request);
    assert.equal((await describeRun(t.temporal, 'server/web')).status.name, 'PAUSED');

    assert.deepEqual((await t.muster.orphans('test', { delete: true })).orphans, []);
    assert.deepEqual(await serverNames(t), ['web']);
  });

  it('a power switch that was never sent has not failed, and the next is still a soft one', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    const spec = hostSpec(t.cloud, 'h');
    const { nodeUuid } = await applyUntilReady(t, spec);
    t.cloud.proxy.resetLog();
    // The read before the decision differs from the one just before the write, so nothing is written.
    const differing = fault.transform((node) => void (node.maintenance_reason = 'Left over'));
    const rule = t.cloud.proxy.on({ method: 'GET', path: `/nodes/${nodeUuid}` }, differing, { times: 1 });
    await t.muster.apply({ ...spec, online: false });
    await t.until(refOf(spec), ({ phase, powerState }) => phase === 'Ready' && powerState === 'power off');

    const targets = t.cloud.proxy.requests({ path: /states\/power$/ }).map(({ body }) => body.target);
    assert.deepEqual([rule.hits, targets, await reasonsMet(t, refOf(spec))], [1, ['soft power off'], []]);
  });

  it("one broken clouds.yaml entry does not keep audit watching for another's lost creates", async () => {
    const t = await startMuster();
    await applyUntilReady(t, serverSpec('sound'));
    await applyUntilReady(t, { ...serverSpec('broken'), cloud: 'test-appcred' });
    await t.cloud.editClouds((clouds) => delete clouds['test-appcred']);
    await untilProblem(t, 'server/broken', 'CloudNotConfigured');

    const pins = await Promise.all(
      ['sound', 'broken'].map(async (name) => (await describeRun(t.temporal, `server/${name}`)).memo!.pin),
    );
    const audit = t.temporal.workflow.getHandle(auditId(pins[0].scope));
    for (const pin of pins)
      await audit.signal(watchLostCreateSignal, { pin, kind: 'server', attempt: pin.cloud, watchUntilMs: 0 });
    await eventually(async () => {
      const compared = (await eventsOf(t, audit.workflowId)).findLast((it) => it.activityTaskScheduledEventAttributes);
      const { lateArrivals } = JSON.parse(
        Buffer.from(compared.activityTaskScheduledEventAttributes.input.payloads[0].data),
      );
      return lateArrivals.map(({ attempt }) => attempt).join() === 'test-appcred';
    });
  });
});
