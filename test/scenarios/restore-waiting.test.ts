// The backup holds a request that no worker had acted on. The restored workflow must not take it for a fresh one.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { deleteSignal } from '../../protocol/messages.js';
import { eventually } from '../support/eventually.js';
import { LOGIN } from '../support/fault-proxy.js';
import { failing, hostSpec, IMAGE } from '../support/ironic.js';
import { startMuster } from '../support/muster.js';
import { stateful } from '../support/parts.js';
import { idsByName, SERVER_DELETE } from '../support/pools.js';
import { backUpDuring, restore, untilNextSecond } from '../support/restore.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';
import { deleteWorkflow } from '../support/temporal-runs.js';

const isDeleted = ({ phase }) => phase === 'Deleted';

describe('after a restore, a delete that no worker had taken', () => {
  it('leaves the members of the pool that was applied since', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, poolSpec('ci', 1));
    await Promise.all(t.workers.map((worker) => worker.stop()));
    await t.muster.delete('pool/ci');
    const backup = await t.backUp();
    await t.startWorker();
    await t.until('pool/ci', 'Deleted');
    await untilNextSecond();
    await applyUntilReady(t, poolSpec('ci', 2));

    const { until } = await restore(t, backup);
    const { kept } = await until('pool/ci', isDeleted);
    assert.deepEqual(kept?.map(({ id }) => id).sort(), Object.values(await idsByName(t)).sort());
  });
});

describe('after a restore, a delete whose member is then terminated', () => {
  it('does not take a later server for one that the member built', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, poolSpec('ci', 1));
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.delete('pool/ci'));
    await t.until('pool/ci', 'Deleted');
    await untilNextSecond();
    await applyUntilReady(t, poolSpec('ci', 1));
    const newer = await idsByName(t);

    await t.restore(backup, () => t.temporal.workflow.getHandle('server/ci-0').terminate());
    await t.until('pool/ci', 'Deleted');
    assert.deepEqual(await idsByName(t), newer);
  });
});

describe('after a restore, a first apply that had yet to look at the cloud', () => {
  it('neither shrinks the pool, nor replaces the server or the host', async () => {
    const t = await startMuster({ ownTemporal: true });
    const host = hostSpec(t.cloud, 'h');
    const first = [poolSpec('ci', 1), serverSpec('db'), host];
    const backup = await backUpDuring(t, LOGIN, () => t.muster.apply(first, { replace: true }));
    await Promise.all(first.map((spec) => t.until(refOf(spec), 'Ready')));
    await untilNextSecond();
    const later = [
      poolSpec('ci', 2),
      serverSpec('db', { userData: 'later' }),
      { ...host, image: { ...IMAGE, url: `${IMAGE.url}.later` } },
    ];
    await t.muster.apply(later, { replace: true });
    await Promise.all(later.map((spec) => t.until(refOf(spec), 'Ready')));

    const { until } = await restore(t, backup);
    await until('pool/ci', failing('HistoryOutdated'));
    await until('server/db', failing('ReplaceRequired'));
    await until(refOf(host), failing('ReplaceRequired'));
  });
});

describe('a delete from a client whose clock is slow', () => {
  it('removes the stable parts that the workflow had found', async () => {
    const t = await startMuster();
    const spec = serverSpec('db', stateful('delete'));
    await applyUntilReady(t, spec);
    await deleteWorkflow(t.temporal, 'server/db');
    await eventually(() =>
      t.muster.get('server/db').then(
        () => false,
        () => true,
      ),
    );
    await applyUntilReady(t, spec);

    await t.temporal.workflow.getHandle('server/db').signal(deleteSignal, { sentAtMs: 0 });
    await t.until('server/db', 'Deleted');
    await t.cloud.assertEmpty();
  });
});
