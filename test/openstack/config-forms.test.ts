import assert from 'node:assert/strict';
import { AuthError, ConfigError } from '../../openstack/index.js';
import { FakeCloud, LOGIN, NOVA, PROJECT, UNAUTHORIZED } from './support/fake-cloud.js';
import { cleanUp, cloudsWith, failure, type Files } from './support/fixtures.js';

describe('openstack: the configurations that people have', () => {
  let fake: FakeCloud;
  let url: string;
  beforeEach(async () => {
    fake = await FakeCloud.start();
    url = `${fake.url}/identity`;
  });
  afterEach(cleanUp);

  /** A clouds.yaml with one cloud, `c`. */
  const file = (auth: string[], settings: string[] = []) =>
    ['clouds:', '  c:', ...settings.map((line) => `    ${line}`), '    auth:', ...auth.map((line) => `      ${line}`)]
      .map((line) => `${line}\n`)
      .join('');
  const basics = () => [`auth_url: ${url}`, 'username: u', 'password: pw', 'project_name: p'];
  const openrc = () => ({ OS_AUTH_URL: url, OS_USERNAME: 'u', OS_PASSWORD: 'pw' });
  const open = (files: string | Files, env = {}, name?: string) =>
    cloudsWith(typeof files === 'string' ? { 'clouds.yaml': files } : files, env).clouds.open(name);
  const login = async (...args: Parameters<typeof open>) => {
    await (await open(...args)).scope();
    return fake.last(LOGIN).body.auth!;
  };
  const byPassword = (name: string, password: string, domain: object = { id: 'default' }) => ({
    methods: ['password'],
    password: { user: { name, domain, password } },
  });
  const plain = { identity: byPassword('u', 'pw'), scope: { project: { name: 'p', domain: { id: 'default' } } } };
  const byCredential = {
    identity: { methods: ['application_credential'], application_credential: { id: 'ac', secret: 'sec' } },
  };
  const twoRegions = () => [fake.service('compute', '/a/v2.1', 'A'), fake.service('compute', '/b/v2.1', 'B')];

  it("takes the password that Horizon's file lacks from secure.yaml or OS_PASSWORD, or says it is missing", async () => {
    const horizon = file([`auth_url: ${url}`, 'username: "u"', `project_id: ${PROJECT}`, 'project_name: "p"']);
    const expected = { identity: byPassword('u', 'pw'), scope: { project: { id: PROJECT } } };
    assert.deepEqual(await login({ 'clouds.yaml': horizon, 'secure.yaml': file(['password: pw']) }), expected);
    assert.deepEqual(await login(horizon, { OS_PASSWORD: 'pw', OS_PROJECT_ID: 'leftover' }), expected);
    const error = await failure(ConfigError, open(horizon));
    assert.match(error.message, /password is missing/);
    assert.match(error.remedy, /secure.yaml.*OS_PASSWORD/);
  });

  it('takes the first of several regions unless one is chosen', async () => {
    fake.catalog = twoRegions();
    const files = { 'clouds.yaml': file(basics(), ['regions: [B, A]']) };
    const choose = (region: string) => open({ ...files, 'secure.yaml': file([], [`region_name: ${region}`]) });
    assert.equal((await (await open(files)).endpoint('compute')).url, `${fake.url}/b/v2.1`);
    assert.equal((await (await choose('A')).scope()).region, 'A');
    assert.match((await failure(ConfigError, choose('a'))).message, /not among its regions: B, A/);
  });

  it('resolves a vendor profile, or names it', async () => {
    const clouds = file(basics().slice(1), ['profile: acme', 'region_name: identity']);
    const vendors = `public-clouds:\n  acme:\n    auth: {auth_url: "${fake.url}/{region_name}"}`;
    assert.deepEqual(await login({ 'clouds.yaml': clouds, 'clouds-public.yaml': vendors }), plain);
    assert.match((await failure(ConfigError, open(clouds))).message, /profile "acme"/);
  });

  it('sends an application credential without a scope', async () => {
    const auth = [`auth_url: ${url}`, 'application_credential_id: "ac"', 'application_credential_secret: "sec"'];
    const settings = ['auth_type: "v3applicationcredential"', 'identity_api_version: 3'];
    assert.deepEqual(await login(file(auth, settings)), byCredential);
    assert.deepEqual(await login(file(auth)), byCredential);
  });

  it("scopes Horizon's openrc by project id", async () => {
    const more = { OS_PROJECT_ID: PROJECT, OS_PROJECT_NAME: 'p', OS_USER_DOMAIN_NAME: 'D', OS_PROJECT_DOMAIN_ID: 'd' };
    assert.deepEqual(await login({}, { ...openrc(), ...more }, 'envvars'), {
      identity: byPassword('u', 'pw', { name: 'D' }),
      scope: { project: { id: PROJECT } },
    });
  });

  it('handles OVH: a numeric tenant, a region to be chosen, and Nova at /v2/<project>', async () => {
    fake.catalog = ['GRA', 'SBG'].map((region) => fake.service('compute', `/${region}/v2/${PROJECT}`, region));
    fake.on('GET /GRA/v2', { body: { version: { id: 'v2.0', version: '', min_version: '' } } });
    const env = { ...openrc(), OS_AUTH_URL: `${url}/v3`, OS_TENANT_NAME: '9007199254740993' };
    assert.match((await failure(ConfigError, (await open({}, env)).scope())).message, /GRA, SBG/);
    assert.deepEqual(fake.last(LOGIN).body.auth!.scope, {
      project: { name: '9007199254740993', domain: { id: 'default' } },
    });
    const cloud = await open({}, { ...env, OS_REGION_NAME: 'GRA' });
    assert.deepEqual(await cloud.endpoint('compute'), { url: `${fake.url}/GRA/v2/${PROJECT}`, version: undefined });
  });

  it("counts Infomaniak's empty password as missing", async () => {
    const yaml = file([`auth_url: ${url}`, 'username: PCU-X', "password: ''", 'project_name: PCP-X']);
    await failure(ConfigError, open(yaml));
    assert.deepEqual((await login(yaml, { OS_PASSWORD: 'pw' })).identity, byPassword('PCU-X', 'pw'));
  });

  it('refuses Kerberos by name, and suggests what works', async () => {
    const error = await failure(ConfigError, open(file([`auth_url: ${url}`], ['auth_type: v3fedkerb'])));
    assert.match(error.message, /v3fedkerb is not supported/);
    assert.match(error.remedy, /application credential.*token/);
  });

  it('ignores what an older openrc left beside an application credential', async () => {
    const env = {
      OS_PROJECT_NAME: 'old',
      OS_AUTH_TYPE: 'v3applicationcredential',
      OS_APPLICATION_CREDENTIAL_ID: 'ac',
      OS_APPLICATION_CREDENTIAL_SECRET: 'sec',
    };
    assert.deepEqual(await login({}, { ...openrc(), ...env }), byCredential);
  });

  it("takes Nectar's trailing slash and e-mail names, and asks for v3 of an old file", async () => {
    const auth = ['username: a@b.example', 'password: pw', 'user_domain_name: default'];
    const { identity } = await login(file([`auth_url: ${url}/v3/`, ...auth]));
    assert.deepEqual(identity, byPassword('a@b.example', 'pw', { name: 'default' }));
    assert.match((await failure(ConfigError, open(file([`auth_url: ${url}/v2.0/`, ...auth])))).message, /v3 is needed/);
  });

  it("needs one of Kolla's clouds to be chosen, and uses internal endpoints where told", async () => {
    fake.catalog.push(fake.service('compute', '/inner/v2.1', 'One', 'internal'));
    const auth = `auth: {${basics().join(', ')}}`;
    const yaml = `clouds:\n  kolla: {${auth}}\n  kolla-internal: {interface: internal, ${auth}}`;
    assert.match((await failure(ConfigError, open(yaml))).message, /kolla, kolla-internal/);
    assert.equal((await (await open(yaml, { OS_CLOUD: 'kolla' })).endpoint('compute')).url, fake.url + NOVA);
    assert.equal((await (await open(yaml, {}, 'kolla-internal')).endpoint('compute')).url, `${fake.url}/inner/v2.1`);
  });

  it("takes the old and new names that Kolla's openrc sets side by side", async () => {
    fake.catalog.push(fake.service('compute', '/inner/v2.1', 'One', 'internal'));
    const old = { OS_ENDPOINT_TYPE: 'internalURL', OS_TENANT_NAME: 'old', OS_AUTH_PLUGIN: 'password' };
    for (const present of [{ OS_INTERFACE: 'internal' }, {}]) {
      const cloud = await open({}, { ...openrc(), ...old, ...present, OS_PROJECT_NAME: 'p' });
      assert.equal((await cloud.endpoint('compute')).url, `${fake.url}/inner/v2.1`);
      assert.deepEqual(fake.last(LOGIN).body.auth, plain);
    }
  });

  it('uses system scope for Ironic, and refuses servers for lack of a project', async () => {
    fake.token = { project: undefined };
    const cloud = await open(file([...basics().slice(0, 3), 'system_scope: all']));
    assert.equal((await cloud.endpoint('baremetal')).version, '1.82');
    assert.deepEqual(fake.last(LOGIN).body.auth!.scope, { system: { all: true } });
    const { projectId, projectName, region } = await cloud.scope();
    assert.deepEqual([projectId, projectName, region], [undefined, undefined, 'One']);
    assert.match((await failure(ConfigError, cloud.compute.listServers())).message, /without a project/);
  });

  it("keeps DevStack's path prefixes, and accepts a bracketed IPv6 host", async () => {
    const cloud = await open(file([...basics(), 'user_domain_id: default', 'project_domain_id: default']));
    const endpoints = await Promise.all((['compute', 'image', 'volume'] as const).map((name) => cloud.endpoint(name)));
    assert.deepEqual(
      endpoints.map((endpoint) => endpoint.url.replace(fake.url, '')),
      ['/compute/v2.1', '/image/v2', '/volume/v3'],
    );
    assert.equal((await open(file(['auth_url: http://[::1]/identity', ...basics().slice(1)]))).name, 'c');
  });

  it('reaches Bifrost without a login, and lets the last of two equal keys win', async () => {
    fake.on('GET /baremetal/v1/nodes', { body: { nodes: [] } });
    const settings = ['auth_type: "none"', 'cacert: missing.pem', 'cacert: ca.pem'];
    const yaml = file([`endpoint: ${fake.url}/baremetal`], settings);
    const cloud = await open({ 'clouds.yaml': yaml, 'ca.pem': '-----BEGIN CERTIFICATE-----' });
    assert.deepEqual(await cloud.baremetal.listNodes(), []);
    assert.equal(await cloud.has('compute'), false);
    assert.deepEqual(fake.calls(LOGIN), []);
  });

  it('sends Basic credentials to Ironic only', async () => {
    const cloud = await open(
      {},
      {
        OS_AUTH_TYPE: 'http_basic',
        OS_USERNAME: 'u',
        OS_PASSWORD: 'pw',
        OS_ENDPOINT: `${fake.url}/baremetal`,
        OS_COMPUTE_ENDPOINT_OVERRIDE: fake.url + NOVA,
      },
    );
    await Promise.all([cloud.endpoint('baremetal'), cloud.endpoint('compute')]);
    assert.equal(fake.last('GET /baremetal/v1').headers.authorization, `Basic ${btoa('u:pw')}`);
    assert.equal(fake.last(`GET ${NOVA}`).headers.authorization, undefined);
  });

  it("merges OSISM's profile, and a region's own values where it has some", async () => {
    fake.catalog = [...twoRegions(), fake.service('compute', '/inner/v2.1', 'A', 'internal')];
    const regions = 'regions: [{name: B}, {name: A, values: {interface: internal}}]';
    const vendors = `public-clouds:\n  osism:\n    auth: {auth_url: "${url}"}\n    ${regions}`;
    const novaWith = async (...settings: string[]) => {
      const clouds = file(basics().slice(1), ['profile: osism', ...settings]);
      return (await (await open({ 'clouds.yaml': clouds, 'clouds-public.yaml': vendors })).endpoint('compute')).url;
    };
    assert.equal(await novaWith(), `${fake.url}/b/v2.1`);
    assert.equal(await novaWith('region_name: A'), `${fake.url}/inner/v2.1`);
  });

  const keepsAsText = async (values: string[], quote = '') => {
    for (const value of values) {
      const auth = [`auth_url: ${url}`, 'username: u', `password: ${quote}${value}${quote}`];
      assert.deepEqual((await login(file(auth))).identity, byPassword('u', value));
    }
  };

  it('keeps number-like text exactly', async () => {
    await keepsAsText(['123456', '1.10', '0001', '1'.repeat(32), '1234e567', '0x1F']);
    assert.deepEqual((await login(file([...basics(), 'project_id: 0001']))).scope, { project: { id: '0001' } });
  });

  it('decides by the key whether `no` is false or text', async () => {
    await keepsAsText(['no', 'true', '2024-01-01', '52:54:00:12:34:56']);
    for (const value of ['no', 'False', '"false"']) {
      const { clouds, warnings } = cloudsWith({ 'clouds.yaml': file(basics(), [`verify: ${value}`]) });
      await clouds.open('c');
      assert.match(warnings.join(), /not verified/);
    }
  });

  it('merges anchors shallowly, and ignores other top-level keys', async () => {
    const yaml = `cache: {expiration_time: 5}
base: &base {region_name: One, auth: {${basics().join(', ')}}}
other: &other {region_name: Two}
clouds:
  same: {<<: [*base, *other]}
  own: {auth: {auth_url: "${url}", username: v, password: pw}, <<: *base}`;
    assert.deepEqual(await login(yaml, {}, 'same'), plain);
    assert.equal((await (await open(yaml, {}, 'same')).scope()).region, 'One');
    assert.deepEqual(await login(yaml, {}, 'own'), { identity: byPassword('v', 'pw') });
  });

  it('reads files saved on Windows or as JSON, and trims what a CRLF openrc leaves', async () => {
    const windows = `\uFEFF---\n${file(basics())}---\n`.replaceAll('\n', '\r\n');
    const json = { clouds: { c: { auth: { auth_url: url, username: 'u', password: 'pw', project_name: 'p' } } } };
    assert.deepEqual(await login(windows), plain);
    assert.deepEqual(await login({ 'clouds.yml': Buffer.from(windows, 'utf16le') }), plain);
    assert.deepEqual(await login({ 'clouds.json': JSON.stringify(json, null, '\t') }), plain);

    const { clouds, warnings } = cloudsWith({}, { OS_AUTH_URL: `${url}\r`, OS_USERNAME: 'u\r', OS_PASSWORD: 'pw\r' });
    await (await clouds.open()).scope();
    assert.deepEqual(fake.last(LOGIN).body.auth!.identity, byPassword('u', 'pw\r'));
    assert.match(warnings.join(), /password ends in a line break/);
  });

  it('sends any password unchanged, and advises quotes without showing one that YAML misreads', async () => {
    await keepsAsText(['a{region_name}$HOME%20:b', 'pässwörd✓']);
    await keepsAsText(['*star', ' padded '], "'");
    for (const value of ['*hunter2', '!hunter2', '!!hunter2', '&hunter2', '{hunter2}', '@hunter2', '%hunter2']) {
      const error = await failure(ConfigError, open(file([...basics(), `password: ${value}`])));
      assert.match(error.remedy, /quotes/, value);
      assert.doesNotMatch(error.message, /hunter2/);
    }
  });

  it('exchanges a token for a scoped one, and explains its expiry', async () => {
    const yaml = file([`auth_url: ${url}`, 'token: tok', 'project_name: p'], ['auth_type: v3token']);
    assert.deepEqual(await login(yaml), { identity: { methods: ['token'], token: { id: 'tok' } }, scope: plain.scope });
    fake.on(LOGIN, UNAUTHORIZED);
    assert.match((await failure(AuthError, (await open(yaml)).scope())).remedy, /cannot be renewed/);
  });
});
