import assert from 'node:assert/strict';
import { AuthError, ConfigError, HttpError, type RequestEvent } from '../../openstack/index.js';
import { FakeCloud, LOGIN, NOVA, PROJECT, UNAUTHORIZED } from './support/fake-cloud.js';
import { cleanUp, failure, skipTime } from './support/fixtures.js';

const MINUTE = 60_000;
const LIST = `GET ${NOVA}/servers/detail`;
const DELETE = `DELETE ${NOVA}/servers/s1`;

describe('openstack: session', () => {
  let fake: FakeCloud;
  beforeEach(async () => {
    fake = await FakeCloud.start();
    fake.on(LIST, { body: { servers: [] } });
  });
  afterEach(cleanUp);

  describe('tokens', () => {
    it('shares one login and one discovery, and reports each request', async () => {
      const events: RequestEvent[] = [];
      const cloud = await fake.open({}, {}, { onRequest: (event) => events.push(event) });
      await Promise.all([cloud.compute.listServers(), cloud.until(Infinity).compute.listServers()]);
      assert.deepEqual(
        events.map(({ cloud, service, method, status }) => `${cloud} ${service} ${method} ${status}`),
        ['fake identity POST 201', ...Array(3).fill('fake compute GET 200')],
      );
    });

    it('renews minutes before expiry', async () => {
      const { compute } = await fake.open();
      for (const minutes of [0, 54, 2]) {
        skipTime(minutes * MINUTE);
        await compute.listServers();
      }
      assert.deepEqual(
        fake.calls(LIST).map(({ headers }) => headers['x-auth-token']),
        ['token-1', 'token-1', 'token-2'],
      );
    });

    it("reads an expiry without a zone as UTC, against the cloud's clock", async () => {
      fake.token = { expires_at: '2001-01-01T01:00:00' };
      fake.on(LOGIN, () => {
        const answer = fake.issueToken();
        return { ...answer, headers: { ...answer.headers, date: 'Mon, 01 Jan 2001 00:00:00 GMT' } };
      });
      const cloud = await fake.open();
      await cloud.compute.listServers();
      assert.equal(fake.calls(LOGIN).length, 1);
      skipTime(56 * MINUTE);
      await cloud.scope();
      assert.equal(fake.calls(LOGIN).length, 2);
    });

    it('uses its token through an outage of Keystone, until it expires', async () => {
      const cloud = await fake.open();
      await cloud.scope();
      fake.on(LOGIN, { status: 503 });
      skipTime(56 * MINUTE);
      assert.deepEqual(await cloud.compute.listServers(), []);
      skipTime(5 * MINUTE);
      const error = await failure(HttpError, cloud.compute.listServers());
      assert.deepEqual([error.service, error.status, error.sent], ['identity', 503, false]);
    });

    it('logs in once for all the calls that meet a 401', async () => {
      fake.on(DELETE, ({ headers }) => (headers['x-auth-token'] === 'token-1' ? UNAUTHORIZED : { status: 204 }));
      const { compute } = await fake.open();
      const results = await Promise.all(Array.from({ length: 20 }, () => compute.deleteServer('s1')));
      assert.ok(results.every(Boolean));
      assert.equal(fake.calls(LOGIN).length, 2);
    });

    it('gives up on a 401 after a fresh login', async () => {
      fake.on(DELETE, UNAUTHORIZED);
      await failure(AuthError, (await fake.open()).compute.deleteServer('s1'));
      assert.equal(fake.calls(DELETE).length, 2);
    });

    it("never takes Keystone's 404 for a missing server, and recovers by itself", async () => {
      const cloud = await fake.open();
      await cloud.scope();
      fake.on(DELETE, UNAUTHORIZED);
      fake.on(LOGIN, { status: 404, body: { error: { code: 404, message: 'Could not find the credential.' } } });
      assert.equal((await failure(AuthError, cloud.compute.deleteServer('s1'))).sent, true);
      assert.equal((await failure(AuthError, cloud.compute.getServer('s1'))).sent, false);
      fake.on(LOGIN, () => fake.issueToken());
      assert.deepEqual(await cloud.compute.listServers(), []);
    });

    it('blames auth_url when what answers is not Keystone', async () => {
      fake.on(LOGIN, { status: 404, body: '<h1>Not Found</h1>' });
      assert.match((await failure(AuthError, (await fake.open()).scope())).remedy, /auth_url/);
    });
  });

  describe('catalog and discovery', () => {
    const novaAt = (version: string) => ({ id: 'v2.1', min_version: '2.1', version });
    const novaVersion = async (settings = {}) => (await (await fake.open(settings)).endpoint('compute')).version;

    it('asks for the newest microversion that both sides and the settings allow', async () => {
      assert.equal(await novaVersion({ compute_api_version: 2.1 }), '2.79');
      assert.equal(await novaVersion({ compute_api_version: '2.60' }), '2.60');
      fake.on(`GET ${NOVA}`, { body: { version: novaAt('2.9') } });
      await (await fake.open()).compute.listServers();
      assert.equal(fake.last(LIST).headers['x-openstack-nova-api-version'], '2.9');
    });

    it('discovers with a token, and tries the root if the versioned URL is no help', async () => {
      fake.on(`GET ${NOVA}`, UNAUTHORIZED);
      const versions = [{ id: 'v2.0', version: '' }, novaAt('2.60')];
      fake.on('GET /compute/', ({ headers }) => (headers['x-auth-token'] ? { body: { versions } } : UNAUTHORIZED));
      assert.equal(await novaVersion(), '2.60');
    });

    it('falls back to the catalog URL, and asks again later', async () => {
      fake.on(`GET ${NOVA}`, { body: '<html>Welcome</html>' });
      const cloud = await fake.open();
      assert.deepEqual(await cloud.endpoint('compute'), { url: fake.url + NOVA, version: undefined });
      fake.on(`GET ${NOVA}`, { body: { version: novaAt('2.93') } });
      skipTime(2 * MINUTE);
      assert.equal((await cloud.endpoint('compute')).version, '2.79');
    });

    for (const status of [404, 503]) {
      it(`does not remember a passing ${status} as a lack of microversions`, async () => {
        fake.on(`GET ${NOVA}`, { status });
        const cloud = await fake.open();
        await failure(HttpError, cloud.compute.limits());
        fake.on(`GET ${NOVA}`, { body: { version: novaAt('2.93') } });
        assert.equal((await cloud.endpoint('compute')).version, '2.79');
      });
    }

    it('negotiates again after a 406', async () => {
      const cloud = await fake.open();
      fake.on(LIST, { status: 406, body: { computeFault: { code: 406, message: 'Version 2.79 is not supported' } } });
      await failure(HttpError, cloud.compute.listServers());
      fake.on(`GET ${NOVA}`, { body: { version: novaAt('2.60') } });
      assert.equal((await cloud.endpoint('compute')).version, '2.60');
    });

    it("reads an old Ironic's range from its headers", async () => {
      const headers = { 'x-openstack-ironic-api-maximum-version': '1.31' };
      fake.on('GET /baremetal/v1', { body: { id: 'v1' }, headers });
      assert.equal((await (await fake.open()).endpoint('baremetal')).version, '1.31');
    });

    it('finds an old Cinder under its alias, and adds the project that it needs', async () => {
      fake.catalog = [fake.service('volumev3', '/volume')];
      fake.on('GET /volume/v3', { body: { versions: [{ id: 'v3.0', version: '3.59' }] } });
      assert.equal((await (await fake.open()).endpoint('volume')).url, `${fake.url}/volume/v3/${PROJECT}`);
    });

    it('says what the catalog has when the region is not in it', async () => {
      const cloud = await fake.open({ region_name: 'Two' });
      assert.equal(await cloud.has('compute'), false);
      assert.match((await failure(ConfigError, cloud.endpoint('compute'))).message, /in Two. It has: public in One/);
    });
  });
});
