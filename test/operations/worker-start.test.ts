import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Connection } from '@temporalio/client';
import { freePort } from '../../common/ports.js';
import { startMuster } from '../support/muster.js';
import { serverSpec, tempFolder } from './support.js';

const plain = (message: RegExp) => ({ name: 'StartupError', message });

describe('A worker at its start', () => {
  it('says what to do when Temporal or the namespace is not there', async () => {
    const t = await startMuster({ workers: 0 });
    const start = (env: Record<string, string>) => t.startWorker({ inProcess: true, connectTimeout: '1s', env });

    const nowhere = `127.0.0.1:${await freePort()}`;
    await assert.rejects(start({ TEMPORAL_ADDRESS: nowhere }), plain(/^Cannot reach Temporal at .*"muster dev"/));
    await assert.rejects(start({ TEMPORAL_NAMESPACE: 'absent' }), plain(/has no namespace "absent".*create it/));
  });

  it("reads Temporal's settings as the client does, with an empty configuration file too", async () => {
    const t = await startMuster({ workers: 0 });
    const env = { TEMPORAL_CONFIG_FILE: join(await tempFolder(), 'temporal.toml') };
    await writeFile(env.TEMPORAL_CONFIG_FILE, '');
    await t.startWorker({ inProcess: true, env });
    assert.equal((await t.cli(['quota', 'test'], { env })).code, 0);
  });

  it('waits for a namespace that is still being made', async () => {
    const t = await startMuster({ workers: 0 });
    const namespace = `${t.namespace}-late`;
    const worker = t.startCli(['worker'], { env: { TEMPORAL_NAMESPACE: namespace } });
    await worker.printed(/Waiting for Temporal/);
    const workflowExecutionRetentionPeriod = { seconds: 86_400 as never };
    await t.temporal.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod });
    await worker.printed(/Worker started/);
    assert.equal((await worker.end('SIGTERM')).code, 0);
  });

  it('refuses a search attribute of the wrong type', async () => {
    const t = await startMuster({ workers: 0 });
    const { operatorService } = t.temporal.connection as Connection;
    const INT = 3;
    await operatorService.addSearchAttributes({ namespace: t.namespace, searchAttributes: { MusterPhase: INT } });
    await assert.rejects(
      t.startWorker({ inProcess: true }),
      plain(/MusterPhase exists with a type other than Keyword/),
    );
  });

  it('refuses bad settings in one line', async () => {
    const t = await startMuster({ workers: 0 });
    const [installation, secrets, flag] = await Promise.all([
      t.cli(['worker'], { env: { MUSTER_INSTALLATION: 'two words' } }),
      t.cli(['worker'], { env: { MUSTER_SECRETS_DIR: t.cloud.cloudsFile } }),
      t.cli(['worker', '--audit-interval', '30']),
    ]);
    assert.deepEqual([installation.code, secrets.code, flag.code], [1, 1, 2]);
    assert.match(installation.stderr, /^.*MUSTER_INSTALLATION may have up to 48.*\n$/);
    assert.match(secrets.stderr, /^.*MUSTER_SECRETS_DIR .* not a folder.*\n$/);
    assert.match(flag.stderr, /such as 30s/);
  });

  it("stamps servers with the namespace's id, unless it is given an installation", async () => {
    const t = await startMuster();
    const named = await t.secondInstallation({ workerOptions: { env: { MUSTER_INSTALLATION: 'site-1' } } });
    await Promise.all([t.muster.apply(serverSpec('a')), named.muster.apply(serverSpec('b'))]);
    await Promise.all([t.until('server/a', 'Ready'), named.until('server/b', 'Ready')]);

    const { namespaceInfo } = await t.temporal.workflowService.describeNamespace({ namespace: t.namespace });
    const stamps = (await t.cloud.servers()).map(({ name, metadata }) => [name, metadata['muster:installation']]);
    assert.deepEqual(Object.fromEntries(stamps), { a: namespaceInfo!.id, b: 'site-1' });
  });
});
