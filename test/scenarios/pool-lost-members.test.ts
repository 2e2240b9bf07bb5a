import assert from 'node:assert/strict';
import { specQuery } from '../../protocol/messages.js';
import { WORKFLOWS } from '../../protocol/workflows.js';
import { eventually } from '../support/eventually.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames, untilMembersReady } from '../support/pools.js';
import { eventsOf } from '../support/server-checks.js';
import { poolSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { deleteWorkflow, describeRun, listRuns, terminate } from '../support/temporal-runs.js';
import { markUntouched } from '../support/untouched.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

const untilRunning = (t: TestMuster, ref: string) =>
  eventually(async () => (await describeRun(t.temporal, ref)).status.name === 'RUNNING');

describe('a pool', () => {
  it('picks up a member whose workflow record is gone, and replaces one whose server is gone too', async () => {
    const t = await startMuster({ processes: true });
    await applyUntilReady(t, poolSpec('ci', 3));
    const before = await idsByName(t);
    await t.worker.stop();
    for (const ref of ['server/ci-1', 'server/ci-2']) {
      await deleteWorkflow(t.temporal, ref);
      await eventually(async () => (await listRuns(t.temporal, `WorkflowId = '${ref}'`)).length === 0);
    }
    await t.cloud.deleteServer(before['ci-2']);
    await t.startWorker();

    assert.equal((await t.until('server/ci-1', 'Ready')).serverId, before['ci-1']);
    await t.until('server/ci-2', 'Ready');
    await untilMembersReady(t, 'pool/ci', 3);
    assert.deepEqual(await serverNames(t), ['ci-0', 'ci-1', 'ci-2']);
    await deleteToNothing(t, 'pool/ci');
  });

  it('that was terminated is refused another cloud, and does not take its old members for its own there', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 2));
    await terminate(t.temporal, 'pool/ci');
    const untouched = await markUntouched(t);
    const moved = { ...poolSpec('ci', 1), cloud: 'other' };
    await assert.rejects(t.muster.apply(moved), /has members on cloud test/);

    // As a client of the first release would, or a person in the Temporal UI.
    await t.temporal.workflow.start('maintainPool', {
      workflowId: 'pool/ci',
      taskQueue: WORKFLOWS.Pool.taskQueue,
      args: [moved],
    });
    assert.equal((await untilProblem(t, 'pool/ci', 'ScopeChanged')).replicas?.ready, 0);
    await t.muster.pause('server/ci-0');
    await t.until('server/ci-0', ({ paused }) => paused);
    await t.muster.resume('server/ci-0');
    await t.muster.delete('pool/ci');
    await t.until('pool/ci', 'Deleted');
    await audits(t, 2);
    await untouched();

    await applyUntilReady(t, poolSpec('ci', 2));
    await untouched();
    await deleteToNothing(t, 'pool/ci');
  });

  it('removes a recovered member from the webhook of its own template, not of the present one', async () => {
    const t = await startMuster({ workerOptions: { env: NO_PROXY } });
    const [former, present] = [await startWebhook(), await startWebhook()];
    await applyUntilReady(t, poolSpec('ci', 1, { register: former.plain }));
    await applyUntilReady(t, poolSpec('ci', 1, { register: present.plain, flavor: 'small' }));
    await terminate(t.temporal, 'server/ci-0');
    await untilRunning(t, 'server/ci-0');
    await t.until('server/ci-0', 'Ready');

    await deleteToNothing(t, 'pool/ci');
    assert.deepEqual([former.of('remove').length, present.calls], [1, []]);
  });

  it('recovers a member during delete --keep only to give it up', async () => {
    const t = await startMuster({ workerOptions: { env: NO_PROXY, auditInterval: '1h' } });
    const hook = await startWebhook();
    await applyUntilReady(t, poolSpec('ci', 1, { register: hook.plain }));
    await terminate(t.temporal, 'server/ci-0');
    await t.muster.delete('pool/ci', { keep: true });
    await t.muster.wait('pool/ci', { for: 'deleted' });

    // The order could come too late for any first step, so the member must know from its start.
    const [{ workflowExecutionStartedEventAttributes: started }] = await eventsOf(t, 'server/ci-0');
    assert.equal(JSON.parse(Buffer.from(started.input.payloads[1].data)).member.poolEnding, 'keep');
    assert.deepEqual([hook.calls.length, (await t.cloud.servers()).map(({ metadata }) => metadata)], [1, [{}]]);
  });

  it("leaves an outdated member's driverInfo alone when the driver changes", async () => {
    const t = await startMuster();
    const name = t.cloud.unique('ci');
    const spec = (driver, driverInfo, flavor = 'tiny') =>
      poolSpec(name, 1, { flavor, register: { ironic: { cloud: 'admin', driver, driverInfo } } });
    await applyUntilReady(t, spec('fake-hardware', { ipmi_port: 623 }));
    // The flavor makes the member outdated. With a new driver alone, it would be registered anew.
    const next = spec('redfish', { redfish_system_id: '/1' }, 'small');
    await t.muster.apply({ ...next, policy: { drainTimeout: '7m' } });
    const memberSpec = () => t.temporal.workflow.getHandle(`server/${name}-0`).query(specQuery);
    await eventually(async () => (await memberSpec()).policy.drainTimeout === '7m');
    await t.until(`server/${name}-0`, 'Ready');
    await audits(t, 2);

    assert.deepEqual((await t.cloud.node(`${name}-0`)).driver_info, { ipmi_port: 623 });
    await deleteToNothing(t, `pool/${name}`);
  });
});
