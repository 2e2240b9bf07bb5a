import assert from 'node:assert/strict';
import type { MemberReport } from '../../protocol/membership.js';
import { decode } from '../replay/paths.js';
import { eventually } from '../support/eventually.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { poolSpec } from '../support/specs.js';
import { terminate } from '../support/temporal-runs.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

async function reportsInState(t: TestMuster, state: MemberReport['state'], count: number): Promise<MemberReport[]> {
  return eventually(async () => {
    const { events } = await t.temporal.workflow.getHandle('pool/ci').fetchHistory();
    const reports = events!
      .map((event) => event.workflowExecutionSignaledEventAttributes)
      .filter((signal) => signal?.signalName === 'memberReport')
      .map((signal) => decode(signal!.input!.payloads![0]))
      .filter((report) => report.state === state);
    return reports.length >= count && reports;
  });
}

describe("a member's reports", () => {
  it('give its conditions by source, and a uid that follows its server and not its slot', async () => {
    const t = await startMuster({ cloud: { target: 'simulator' }, workerOptions: { env: NO_PROXY } });
    const { plain: register } = await startWebhook();
    await t.muster.apply(poolSpec('ci', 1, { register }));
    const [ready] = await reportsInState(t, 'ready', 1);
    const [first] = await t.cloud.servers();
    assert.equal(ready.uid, first.metadata['muster:attempt']);
    assert.deepEqual(ready.conditions, [
      { type: 'Launched', source: 'nova', ok: true },
      { type: 'Healthy', source: 'nova', ok: true },
      { type: 'Registered', source: 'webhook', ok: true },
    ]);

    await terminate(t.temporal, 'server/ci-0');
    const [, pickedUp] = await reportsInState(t, 'ready', 2);
    assert.equal(pickedUp.uid, ready.uid);

    await t.cloud.deleteServer(first.id);
    // An audit may also catch the server while it is being deleted.
    const degraded = await eventually(async () =>
      (await reportsInState(t, 'degraded', 1)).find(({ replaceable }) => replaceable),
    );
    assert.deepEqual(
      degraded.conditions!.filter(({ ok }) => !ok).map(({ type, source, reason }) => ({ type, source, reason })),
      [{ type: 'Healthy', source: 'nova', reason: 'ServerGone' }],
    );

    const readyReports = () => reportsInState(t, 'ready', 3);
    const replacement = await eventually(async () => (await readyReports()).find(({ uid }) => uid !== ready.uid));
    const [second] = await t.cloud.servers();
    assert.deepEqual([replacement.slot, replacement.uid], [ready.slot, second.metadata['muster:attempt']]);
  });
});
