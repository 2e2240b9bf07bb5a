/** `npm run test:deploy`. Needs docker-compose, prometheus and promtool on PATH; `.ci/install-tools` has them. */
import assert from 'node:assert/strict';
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort } from '../../common/ports.js';
import { findTemporal } from '../../dev-server/binary.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { ROOT, startProcess } from '../support/muster-process.js';
import { get, serverSpec, succeed, tempFolder } from './support.js';

interface Service {
  image?: string;
  restart?: string;
  network_mode?: string;
  healthcheck?: object;
  ports?: { host_ip: string }[];
}

describe('docker-compose.yml', () => {
  async function services(...flags: string[]): Promise<Record<string, Service>> {
    return JSON.parse(await succeed('docker-compose', [...flags, 'config', '--format', 'json'], { cwd: ROOT }))
      .services;
  }

  it('pins its images, checks their health and publishes on 127.0.0.1 only', async () => {
    const all = Object.entries(await services('--profile', 'simulator'));
    assert.equal(all.length, 7);
    for (const [name, { image, restart, healthcheck, ports = [] }] of all) {
      if (image) assert.match(image, /:\d+\.\d+/, name);
      if (image && restart) assert.ok(healthcheck, name); // the worker's is in the Dockerfile
      for (const port of ports) assert.equal(port.host_ip, '127.0.0.1', name);
    }
  });

  it('has the simulator only under its profile', async () => {
    assert.deepEqual(Object.keys(await services()), ['namespace', 'postgres', 'schema', 'temporal', 'ui', 'worker']);
  });

  it("lets no service share another's network, which a restart of that one would take away", async () => {
    const all = Object.entries(await services('--profile', 'simulator'));
    assert.deepEqual(
      all.filter(([, service]) => service.network_mode).map(([name]) => name),
      [],
    );
  });

  it("refuses a password that would break Temporal's configuration", async () => {
    for (const password of ['a"b', 'a\\b']) {
      const env = { PATH: process.env.PATH, SQL_PASSWORD: password };
      const { code, stderr } = await startProcess('sh', [join(ROOT, 'deploy/temporal/update-schema')], { env }).ended;
      assert.equal(code, 1);
      assert.match(stderr, /^POSTGRES_PASSWORD must not hold/);
    }
  });

  it('has a namespace job that can be repeated', async () => {
    const t = await startMuster({ workers: 0 });
    const bin = join(await findTemporal(process.env, console.error), '..');
    const namespace = `${t.namespace}-job`;
    const env = { ...t.env, PATH: `${bin}:${t.env.PATH}`, TEMPORAL_NAMESPACE: namespace };
    for (let run = 0; run < 2; run++) await succeed('sh', [join(ROOT, 'deploy/temporal/create-namespace')], { env });
    const { namespaceInfo } = await t.temporal.workflowService.describeNamespace({ namespace });
    assert.equal(namespaceInfo?.name, namespace);
  });
});

describe('Prometheus', () => {
  const source = join(ROOT, 'deploy/prometheus');

  it('accepts the example configuration, and its rules pass their tests', async () => {
    assert.match(await succeed('promtool', ['check', 'config', 'prometheus.yml'], { cwd: source }), /SUCCESS/);
    assert.match(await succeed('promtool', ['test', 'rules', 'alerts.test.yml'], { cwd: source }), /SUCCESS/);
  });

  it('scrapes a worker, and has every metric that the rules use', async () => {
    const [workerPort, port, cwd] = [await freePort(), await freePort(), await tempFolder()];
    const t = await startMuster({ quota: { cores: 4 }, processes: true, workerOptions: { port: workerPort } });
    const config = await readFile(join(source, 'prometheus.yml'), 'utf8');
    await writeFile(join(cwd, 'prometheus.yml'), config.replaceAll('30s', '2s').replace('9464', `${workerPort}`));
    await copyFile(join(source, 'alerts.yml'), join(cwd, 'alerts.yml'));
    startProcess('prometheus', [`--web.listen-address=127.0.0.1:${port}`], { cwd });

    const server = { image: 'absent', flavor: 'tiny', networks: [] };
    await t.muster.apply([serverSpec('good'), serverSpec('bad', { server, policy: { maxAttempts: 1 } })]);
    await Promise.all([t.until('server/good', 'Ready'), t.until('server/bad', 'Failed')]);

    const ask = async (path: string) => JSON.parse((await get(port, `/api/v1/${path}`)).text).data;
    const value = async (query: string) => (await ask(`query?query=${encodeURIComponent(query)}`)).result[0]?.value[1];
    const expected = {
      'muster_resources{kind="Server", phase="Ready"}': '1',
      'muster_resources{kind="Server", phase="Failed"}': '1',
      'muster_resources{kind="Pool", phase="Ready"}': '0',
      'muster_failures_total{reason="ImageNotFound"}': '1',
      'muster_quota_limit{resource="cores"}': '4',
      'muster_quota_used{resource="cores"}': '1',
      'muster_quota_reserved{resource="cores"}': '0',
      'muster:quota_taken:ratio{resource="cores"}': '0.25',
      'muster_time_to_ready_bucket{le=~"300(.0)?"}': '1',
      'muster_api_requests_total{service="compute", method="POST", status="202"}': '1',
      'muster_api_request_duration_sum{service="compute"} > bool 0': '1',
      'ALERTS{alertname="MusterNeedsAPerson"}': '1',
    };
    await eventually(async () => {
      const seen = await Promise.all(Object.keys(expected).map(async (query) => [query, await value(query)]));
      assert.deepEqual(Object.fromEntries(seen), expected);
      return true;
    });

    const known: string[] = await ask('label/__name__/values');
    const used = (await readFile(join(source, 'alerts.yml'), 'utf8')).match(/muster_\w+/g)!;
    assert.deepEqual(
      used.filter((name) => !known.includes(name)),
      [],
    );
  });
});
