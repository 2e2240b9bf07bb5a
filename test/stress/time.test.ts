// A worker whose machine stands still, or whose clock is wrong for a moment.
import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { serverNames } from '../support/pools.js';
import { BUNDLE, patchedBuild } from '../support/private-build.js';
import { eventsOf } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';
import { tempFolder } from '../support/temp-folder.js';

const CLOCK_BLIP = `
  const now = Date.now;
  process.on('SIGUSR2', () => {
    Date.now = () => now() + 3_600_000;
    setTimeout(() => ((Date.now = now), console.log('"The clock is right again"')), 3000);
  });`;

describe('a worker', () => {
  it('outlives a stall of 6 s in the middle of workflow code', async () => {
    // SIGSTOP does the same, but cannot be aimed at the instant when workflow code runs.
    const build = await patchedBuild({
      file: BUNDLE,
      find: /\bsetPaused\(paused, by\) \{(?=\s+const)/g,
      replace: '$& Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6000);',
    });
    const t = await startMuster({ processes: true, workerOptions: { build } });
    await applyUntilReady(t, serverSpec('web'));
    await t.muster.pause('server/web');
    await t.until('server/web', ({ paused }) => paused);

    const failed = (await eventsOf(t, 'server/web')).filter(
      (it) => it.workflowTaskFailedEventAttributes?.failure?.stackTrace,
    );
    assert.deepEqual([failed, t.worker.hasEnded()], [[], false]);
    await applyUntilReady(t, serverSpec('next'));
  });

  it('creates, deletes and audits once its clock is back from an hour ahead', async () => {
    const shim = join(await tempFolder(), 'blip.cjs');
    await writeFile(shim, CLOCK_BLIP);
    const t = await startMuster({ processes: true, workerOptions: { env: { NODE_OPTIONS: `--require ${shim}` } } });
    await applyUntilReady(t, serverSpec('old'));
    process.kill(t.worker.pid!, 'SIGUSR2');
    await eventually(() => t.worker.output().includes('The clock is right again'));

    await Promise.all([t.muster.apply(serverSpec('new')), t.muster.delete('server/old')]);
    const [{ serverId }] = await Promise.all([t.until('server/new', 'Ready'), t.until('server/old', 'Deleted')]);
    assert.deepEqual(await serverNames(t), ['new']);
    await t.cloud.setServerState(serverId!, 'error');
    await t.until('server/new', 'Degraded');
  });
});
