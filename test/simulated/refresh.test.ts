import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { hostSpec } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';
import { describeRun } from '../support/temporal-runs.js';
import { markUntouched } from '../support/untouched.js';

describe('muster refresh', () => {
  it('moves every resource to a new run, also a paused or backing-off one, and changes nothing else', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    const ready = [hostSpec(t.cloud, 'h'), poolSpec('ci', 1), serverSpec('paused')];
    await t.muster.apply(serverSpec('late', { image: 'absent' }, { backoff: { initial: '1h' } }));
    await Promise.all([...ready.map((spec) => applyUntilReady(t, spec)), t.until('server/late', 'Backoff')]);
    await t.muster.pause('server/paused');
    const refs = [...ready.map(refOf), 'server/ci-0', 'server/late'].sort();
    const runIds = () => Promise.all(refs.map(async (ref) => (await describeRun(t.temporal, ref)).runId));
    const statuses = () => Promise.all(refs.map((ref) => t.status(ref)));
    const [before, formerRuns, untouched] = [await statuses(), await runIds(), await markUntouched(t)];

    const { stdout } = await t.cli(['refresh', '--json']);
    assert.deepEqual(
      JSON.parse(stdout),
      refs.map((ref) => ({ ref, requested: 'refresh' })),
    );
    await eventually(async () => (await runIds()).every((runId) => !formerRuns.includes(runId)));
    await eventually(async () => assert.deepEqual(await statuses(), before) ?? true);
    await untouched();
    await assert.rejects(t.muster.refresh('server/absent'), { code: 'NotFound' });
  });
});
