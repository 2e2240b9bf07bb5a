import assert from 'node:assert/strict';
import type { DoctorReport } from '../../client/index.js';
import { fault, LOGIN } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { shareMuster } from '../support/suite.js';

const outcomes = ({ checks }: DoctorReport) => Object.fromEntries(checks.map(({ name, outcome }) => [name, outcome]));

describe('doctor', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));

  /** A new entry, so that it logs in anew and gets this catalog. */
  async function withoutServices(name: string, ...types: string[]) {
    await t.cloud.editClouds((clouds) => (clouds[name] = clouds.admin));
    const trim = fault.transform<{ token: { catalog: { type: string }[] } }>(({ token }) => {
      token.catalog = token.catalog.filter(({ type }) => !types.includes(type));
    });
    t.cloud.proxy.on(LOGIN, trim, { times: 1 });
    return t.muster.doctor(name);
  }

  it('names the file, the project and each version, having called each service with a token', async () => {
    const { ok, checks } = await t.muster.doctor('admin');
    const details = Object.fromEntries(checks.map(({ name, detail }) => [name, detail]));
    assert.ok(ok && checks.every(({ outcome }) => outcome === 'ok'));
    assert.ok(details.config?.includes(t.cloud.cloudsFile));
    assert.ok(details.project?.includes(t.cloud.projectId));
    assert.match(
      `${details.compute} ${details.baremetal}`,
      /^API 2\.79 at .* API 1\.82 at .*, for this project's own nodes$/,
    );

    const calls = t.cloud.proxy.requests(({ path, status, headers }) => {
      return path !== '/' && status === 200 && 'x-auth-token' in headers;
    });
    const called = [...new Set(calls.map(({ service }) => service))].sort();
    assert.deepEqual(called, ['baremetal', 'compute', 'image', 'load-balancer', 'network', 'volume']);
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });

  it('does not call Ironic ok for a member, who may list nodes and enroll none', async () => {
    const { ok, checks } = await t.muster.doctor('test');
    const { outcome, detail } = checks.find(({ name }) => name === 'baremetal')!;
    assert.deepEqual([ok, outcome], [true, 'absent']);
    assert.match(detail, /may not enroll nodes/);
  });

  it('stops at an unknown cloud or a refused login, with a remedy and exit 1', async () => {
    const unknown = await t.muster.doctor('tset');
    assert.deepEqual([unknown.ok, outcomes(unknown)], [false, { config: 'failed' }]);
    assert.match(JSON.stringify(unknown), /test-appcred/);

    await t.cloud.editClouds((clouds) => {
      clouds.typo = { ...clouds.test, auth: { ...clouds.test.auth, password: 'not-the-password' } };
    });
    const { code, stdout } = await t.cli(['doctor', 'typo', '--json']);
    const report: DoctorReport = JSON.parse(stdout);
    assert.deepEqual([code, outcomes(report)], [1, { config: 'ok', login: 'failed' }]);
    assert.ok(report.checks[1]?.remedy);
    assert.doesNotMatch(stdout, /not-the-password/);
    await assert.rejects(t.muster.quota('typo'), { code: 'CloudError', message: /^AuthFailed/ });
  });

  it('goes on past a service that describes itself but does not work', async () => {
    t.cloud.proxy.on({ service: 'volume', path: '/limits' }, fault.answer(503));
    const report = await t.muster.doctor('admin');
    const [failed, ...others] = report.checks.filter(({ outcome }) => outcome !== 'ok');
    assert.deepEqual([report.ok, failed?.name, others], [false, 'volume', []]);
    assert.match(`${failed?.detail} ${failed?.remedy}`, /503.*operator/);
  });

  it('calls a missing service absent where the cloud is of use without it, and quota leaves it out', async () => {
    const plain = await withoutServices('plain', 'baremetal', 'volumev3', 'block-storage');
    assert.deepEqual([plain.ok, outcomes(plain).volume, outcomes(plain).baremetal], [true, 'absent', 'absent']);
    const quota = await t.muster.quota('plain');
    assert.deepEqual(['ports' in quota, 'volumes' in quota], [true, false]);

    const metal = await withoutServices('metal', 'compute', 'image');
    assert.deepEqual([metal.ok, outcomes(metal).compute], [true, 'absent']);
    const imageless = await withoutServices('imageless', 'image');
    assert.deepEqual([imageless.ok, outcomes(imageless).image], [false, 'failed']);
  });

  it('fails on a region that the cloud does not have, and lists those that it has', async () => {
    await t.cloud.editClouds((clouds) => (clouds.far = { ...clouds.test, region_name: 'RegionTwo' }));
    const { ok, checks } = await t.muster.doctor('far');
    const failed = checks.find(({ outcome }) => outcome === 'failed');
    assert.equal(ok, false);
    assert.match(`${failed?.detail} ${failed?.remedy}`, /RegionOne.*region_name/);
  });
});
