import assert from 'node:assert/strict';
import { startMuster, type TestMuster } from '../support/muster.js';
import type { Env } from '../support/muster-process.js';
import { serverSpec } from './support.js';
import { type Certificates, makeCertificates, startTlsFront } from './tls-front.js';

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
    const tls = await behindFront({ denyOperator: true });
    await assert.rejects(tryWorker(tls), /search-attribute create .* --name MusterPhase --type Keyword/);
    await (await tryWorker({})).stop();
    await assertProvisions(tls);
  });
});
