import assert from 'node:assert/strict';
import { join } from 'node:path';
import { ConfigError } from '../../openstack/index.js';
import { FakeCloud, LOGIN } from './support/fake-cloud.js';
import { cleanUp, cloudsWith, failure } from './support/fixtures.js';

const AUTH = 'auth: {auth_url: "http://127.0.0.1:1", username: u, password: pw}';
const one = (name: string, settings = '') => `clouds:\n  ${name}: {${AUTH}, ${settings}}\n`;
const refusal = async (yaml: string | Buffer) =>
  (await failure(ConfigError, cloudsWith({ 'clouds.yaml': yaml }).clouds.open('c'))).message;

describe('openstack: config files', () => {
  afterEach(cleanUp);

  it('takes the first file found, and merges no others', async () => {
    const home = { '.config/openstack/clouds.yaml': one('home') };
    const both = { ...home, 'clouds.yaml': one('here'), 'x.yaml': one('named') };
    assert.equal((await cloudsWith(home).clouds.open()).name, 'home');
    assert.equal((await cloudsWith(both).clouds.open()).name, 'here');
    assert.equal((await cloudsWith(both, { OS_CLIENT_CONFIG_FILE: '~/x.yaml' }).clouds.open()).name, 'named');
  });

  it('fails on a named file that is missing, rather than use another', async () => {
    const { clouds } = cloudsWith({ 'clouds.yaml': one('c') }, { OS_CLIENT_CONFIG_FILE: 'gone.yaml' });
    assert.match((await failure(ConfigError, clouds.open('c'))).message, /gone.yaml \(OS_CLIENT_CONFIG_FILE\)/);
  });

  it('lists the known clouds and the file for an unknown name', async () => {
    assert.match(await refusal(one('lab')), /no cloud "c". Known clouds: lab. Read .*clouds.yaml/);
  });

  it('tells which files and variables it used', async () => {
    const yaml = one('c').replace(', password: pw', '');
    const { clouds, dir } = cloudsWith({ 'clouds.yaml': yaml }, { OS_PASSWORD: 'pw', OS_PROJECT_NAME: 'unused' });
    assert.deepEqual((await clouds.open()).source, { files: [join(dir, 'clouds.yaml')], variables: ['OS_PASSWORD'] });
  });

  it('names the cloud from the environment by OS_CLOUD_NAME, unless a file has that name', async () => {
    const env = { OS_AUTH_URL: 'http://127.0.0.1:1', OS_USERNAME: 'u', OS_PASSWORD: 'pw', OS_CLOUD_NAME: 'c' };
    assert.equal((await cloudsWith({}, env).clouds.open()).name, 'c');
    const clash = cloudsWith({ 'clouds.yaml': one('c') }, env).clouds.open('c');
    assert.match((await failure(ConfigError, clash)).message, /both by OS_\* variables and in/);
  });

  it('keeps a cloud and its token until its own settings change', async () => {
    const fake = await FakeCloud.start();
    const { clouds, write } = cloudsWith({ 'clouds.yaml': fake.cloudsYaml({}, 'first') });
    const before = await clouds.open('fake');
    await before.scope();
    write('clouds.yaml', `# a comment\n${fake.cloudsYaml({}, 'first')}`);
    assert.equal(await clouds.open('fake'), before);

    write('clouds.yaml', fake.cloudsYaml({}, 'other'));
    const after = await clouds.open('fake');
    await Promise.all([before.scope(), after.scope()]);
    assert.deepEqual(before.secrets(), ['first', 'token-1']);
    assert.deepEqual(after.secrets(), ['other', 'token-2']);
    assert.match(JSON.stringify(fake.last(LOGIN).body), /"password":"other"/);
  });

  it('gives the line of a syntax error, but not its text', async () => {
    const message = await refusal('clouds:\n  c:\n    password: hunter2: x\n');
    assert.match(message, /clouds.yaml, line 3/);
    assert.doesNotMatch(message, /hunter2/);
  });

  const levels = [...Array(12).keys()].map((n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`);
  const refused: [string, string | Buffer, RegExp][] = [
    ['a file over 1 MiB', `#${'x'.repeat(2 ** 20)}`, /larger than 1 MiB/],
    ['deep nesting', `a: ${'['.repeat(100_000)}`, /more than 64 levels/],
    ['aliases that multiply', ['a0: &a0 x', ...levels].join('\n'), /aliases expand/],
    ['an alias of itself', 'a: &a [*a]', /unknown alias/],
    ['a legacy code page', Buffer.from(one('c').replace('pw', 'pä'), 'latin1'), /not UTF-8/],
    ['a pasted code fence', `\`\`\`yaml\n${one('c')}\`\`\`\n`, /code fence/],
    ['pasted no-break spaces', 'clouds:\n  c:\n    verify:\u00A0no\n    region_name: A\n', /no-break spaces/],
    ['an openrc file', 'export OS_PASSWORD=x', /not a YAML mapping/],
    ['two documents', `${one('c')}---\n${one('d')}`, /several YAML documents/],
    ['two scopes', one('c', 'project_name: p, system_scope: all'), /more than one scope/],
    ['a flag that is neither true nor false', one('c', 'verify: maybe'), /verify is neither/],
    ['a timeout with a unit', one('c', 'api_timeout: 30s'), /api_timeout/],
    ['a URL without a scheme', one('c').replace('http://', ''), /auth_url is not/],
  ];
  for (const [what, yaml, message] of refused) {
    it(`refuses ${what}`, async () => assert.match(await refusal(yaml), message));
  }

  it('allows a thousand clouds on one anchor', async () => {
    const entries = [...Array(1000).keys()].map((n) => `  c${n}: {<<: *base}`);
    const yaml = [`base: &base {${AUTH}}`, 'clouds:', ...entries].join('\n');
    assert.equal((await cloudsWith({ 'clouds.yaml': yaml }).clouds.open('c999')).name, 'c999');
  });
});
