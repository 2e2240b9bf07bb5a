import assert from 'node:assert/strict';
import { Muster } from '../../client/index.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { startMuster } from '../support/muster.js';
import { failure, POOL, SERVER } from './samples.js';

const REF = 'server/web';
const lacksImage = (policy) => ({ ...SERVER, server: { ...SERVER.server, image: 'later' }, policy });

describe('waiting with the SDK', () => {
  it('goes on through a backoff, and stops at a timeout, an abort or a pause', async () => {
    const t = await startMuster();
    await t.muster.apply(lacksImage({ backoff: { initial: '1h' } }));
    const stop = new AbortController();
    const onProgress = ({ phase }) => phase === 'Backoff' && stop.abort();
    const aborted = await failure(t.muster.wait(REF, { signal: stop.signal, onProgress }), 'Aborted');
    assert.equal(aborted.details.status.problem.reason, 'ImageNotFound');
    assert.match((await failure(t.muster.wait(REF, { timeoutMs: 0 }), 'Timeout')).message, /Backoff \(ImageNotFound\)/);
    assert.match((await failure(t.muster.wait(REF, { timeoutMs: 300 }), 'Timeout')).message, /not ready after 300ms/);

    await t.muster.pause(REF);
    await failure(t.muster.wait(REF), 'Paused');
    await t.cloud.addImage('later');
    await t.muster.resume(REF);
    await t.muster.retry(REF);
    assert.equal((await t.muster.wait(REF)).serverId, (await t.cloud.servers())[0].id);
  });

  it('stops when the attempts run out, and takes a cancelled workflow as deleted', async () => {
    const t = await startMuster();
    await t.muster.apply(lacksImage({ maxAttempts: 1 }));
    assert.match((await failure(t.muster.wait(REF), 'Failed')).nextStep, /muster retry server\/web/);

    await t.temporal.workflow.getHandle(REF).cancel();
    assert.equal((await t.muster.wait(REF, { for: 'deleted' })).phase, 'Deleted');
    await t.muster.delete(REF);
    await failure(t.muster.retry(REF), 'Deleted');
    await failure(t.muster.wait(REF), 'Deleted');
  });

  it('sees a member deleted although its pool fills the slot again', async () => {
    const t = await startMuster();
    await t.muster.apply({ ...POOL, policy: { backoff: { initial: '10ms' } } });
    await t.muster.wait('pool/ci');
    const refs = async (options) => (await t.muster.list(options)).map(({ ref }) => ref);
    await eventually(async () => assert.deepEqual(await refs({ pool: 'ci' }), ['server/ci-0', 'server/ci-1']) ?? true);
    assert.deepEqual(await refs(), ['pool/ci']);

    const changes = t.muster.watch('server/ci-1');
    const { serverId } = (await changes.next()).value;
    await t.muster.delete('server/ci-1');
    await t.until('server/ci-1', (status) => status.phase === 'Ready' && status.serverId !== serverId);
    assert.equal((await changes.next()).value.phase, 'Deleted');
    assert.equal((await changes.next()).done, true);
  });

  it('passes on the refusal of a workflow that was started by hand with a bad spec', async () => {
    const t = await startMuster();
    const args = [{ ...SERVER, clod: 'x' }];
    await t.temporal.workflow.start('provisionServer', { workflowId: REF, taskQueue: 'muster', args });
    assert.match((await failure(t.muster.wait(REF), 'Refused')).message, /did you mean cloud/);
  });

  it('rides out a restart of Temporal', async () => {
    const t = await startMuster({ ownTemporal: true, processes: false });
    await t.muster.apply(SERVER);
    await t.muster.wait(REF);
    const address = t.env.TEMPORAL_ADDRESS;
    const muster = closeAfterTest(await Muster.connect({ address, namespace: t.namespace }));
    const seen = [];
    const onOutage = ({ code }) => seen.push(code);
    const deleted = muster.wait(REF, { for: 'deleted', onProgress: ({ phase }) => seen.push(phase), onOutage });

    await eventually(() => seen.includes('Ready'));
    await t.killTemporal();
    await eventually(() => seen.includes('TemporalUnavailable'));
    await t.restartTemporal();
    await eventually(() => t.muster.delete(REF).then(() => true));
    assert.equal((await deleted).phase, 'Deleted');
  });
});
