import assert from 'node:assert/strict';
import { freePort } from '../../common/ports.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import type { Env } from '../support/muster-process.js';
import { get, serverSpec } from './support.js';
import { makeCertificates, startTlsFront, type Certificates } from './tls-front.js';

describe('A secured Temporal', () => {
  let t: TestMuster, certificates: Certificates;

  beforeEach(async () => {
    [t, certificates] = await Promise.all([startMuster({ workers: 0 }), makeCertificates()]);
  });

  const behindFront = async (demands: Parameters<typeof startTlsFront>[2]) => ({
    TEMPORAL_ADDRESS: await startTlsFront(t.env.TEMPORAL_ADDRESS!, certificates, demands),
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: certificates.ca,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
  });
  const tryWorker = (env: Env) => t.startWorker({ inProcess: true, connectTimeout: '1s', env });

  async function assertProvisions(env: Env) {
    const worker = await t.startWorker({ env });
    const { code, stderr } = await t.cli(['apply', '-f', '-'], { env, input: JSON.stringify(serverSpec('web')) });
    assert.equal(code, 0, stderr);
    assert.equal((await t.cloud.servers()).length, 1);
    await worker.kill();
  }

  it('is used with a client certificate, and not without one or under a strange authority', async () => {
    const tls = await behindFront({ clientCertificate: true });
    const { cert, key } = certificates.client;
    const mutual = { ...tls, TEMPORAL_TLS_CLIENT_CERT_PATH: cert, TEMPORAL_TLS_CLIENT_KEY_PATH: key };

    await assert.rejects(tryWorker(tls), /Cannot reach Temporal.*TEMPORAL_TLS/s);
    const strange = (await makeCertificates()).ca;
    await assert.rejects(tryWorker({ ...mutual, TEMPORAL_TLS_SERVER_CA_CERT_PATH: strange }), /certificate/);
    await assertProvisions(mutual);
  });

  it('is used with an API key, which shows in no log', async () => {
    const tls = await behindFront({ apiKey: 'planted-key' });
    await assert.rejects(tryWorker({ ...tls, TEMPORAL_API_KEY: 'wrong' }), /refused this worker.*TEMPORAL_API_KEY/);
    await assertProvisions({ ...tls, TEMPORAL_API_KEY: 'planted-key' });
    assert.doesNotMatch(t.logs().join('\n'), /planted-key/);
  });

  it("needs no operator's rights once the search attributes are there", async () => {
    const tls = await behindFront({ refuse: { calls: /OperatorService/, status: 'permissionDenied' } });
    await assert.rejects(
      tryWorker(tls),
      /search-attribute create .* --name MusterPhase --type Keyword[^]*tcld .* MusterPhase=Keyword/,
    );
    await (await tryWorker({})).stop();
    await assertProvisions(tls);
  });

  it('needs no operator API at all, however that is refused', async () => {
    await (await tryWorker({})).stop();
    await assertProvisions(await behindFront({ refuse: { calls: /OperatorService/, status: 'unimplemented' } }));
  });

  it('that gives its namespace no id needs MUSTER_INSTALLATION, as an empty stamp is no stamp', async () => {
    const { namespaceInfo } = await t.temporal.workflowService.describeNamespace({ namespace: t.namespace });
    const UNKNOWN_FIELD = (15 << 3) | 2;
    // A protobuf string follows its field's tag and its length.
    const edit = (bytes) =>
      bytes.includes(namespaceInfo.id) && (bytes[bytes.indexOf(namespaceInfo.id) - 2] = UNKNOWN_FIELD);
    const tls = await behindFront({ edit });
    await assert.rejects(tryWorker({ ...tls, MUSTER_INSTALLATION: '' }), /no id.*Set MUSTER_INSTALLATION/);
    await (await tryWorker({ ...tls, MUSTER_INSTALLATION: 'site-1' })).stop();
  });

  it('is not called unreachable when it cannot write to its database', async () => {
    const env = await behindFront({
      refuse: { calls: /Signal/, status: 'unavailable', message: 'shard status unknown' },
    });
    assert.match((await t.cli(['pause', 'server/web'], { env })).stderr, /runs, but cannot write to its database/);
  });

  it('gets fewer visibility calls for a scrape of the metrics than it allows in a second', async () => {
    const [port, calls] = [await freePort(), []];
    const env = await behindFront({
      onCall: (path) => /(Count|List)WorkflowExecutions/.test(path) && calls.push(path),
    });
    await t.startWorker({ env, port, auditInterval: '1h' });
    calls.length = 0;
    assert.match((await get(port, '/metrics')).text, /^muster_resources\{.* 0$/m);
    await t.worker.kill();
    assert.ok(calls.length < 10, `${calls.length} calls`);
  });
});
