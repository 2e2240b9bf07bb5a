import assert from 'node:assert/strict';
import { randomHex } from '../support/cloud-accounts.js';
import { type Catalog, endpointsOf } from '../support/cloud-http.js';
import { labTarget } from '../support/cloud-target.js';
import { eventually } from '../support/eventually.js';
import { assertFault, assertHas, assertStatus, bare, client, cloud, contract, postServer } from './contract.js';

type Token = {
  issued_at: string;
  expires_at: string;
  project: { id: string };
  roles: { name: string }[];
  catalog: Catalog;
};
type Version = { id: string; version: string; min_version: string };

const domain = { name: 'Default' };
const keystone = client('identity');
const unauthorized = {
  error: { code: 401, title: 'Unauthorized', message: 'The request you have made requires authentication.' },
};

const authUrl = async () => (cloud.simulator ?? (await labTarget())).authUrl;

async function logIn(identity: object, scope?: object) {
  const url = `${await authUrl()}/auth/tokens`;
  const reply = await bare<{ token: Token }>('POST', url, { auth: { identity, scope } });
  return { ...reply, token: String(reply.headers['x-subject-token']) };
}

function withPassword(changes: object = {}, who: 'test' | 'other' = 'test') {
  const account = { ...cloud.session(who).account, ...changes };
  const user = { name: account.username, password: account.password, domain };
  return logIn({ methods: ['password'], password: { user } }, { project: { name: account.projectName, domain } });
}

function withCredential(id: string, secret: string, scope?: object) {
  return logIn({ methods: ['application_credential'], application_credential: { id, secret } }, scope);
}

const credentialsPath = () => `/users/${cloud.accounts.users.test.id}/application_credentials`;

async function addCredential(fields: object = {}) {
  const application_credential = { name: randomHex(4), secret: 'secret', ...fields };
  return (await keystone(`POST ${credentialsPath()}`, { application_credential })).body.application_credential.id;
}

contract('Keystone and discovery', () => {
  let login: Awaited<ReturnType<typeof logIn>>;
  let urls: Record<string, string>;
  before(async () => {
    login = await withPassword();
    urls = Object.fromEntries(endpointsOf(login.body.token.catalog));
  });

  it('gives a token for an hour, with its project and implied roles', () => {
    const { issued_at, expires_at, project, roles } = login.body.token;
    assertStatus(login, 201);
    assert.match(expires_at, /\.000000Z$/);
    assert.ok(Math.abs(Date.parse(expires_at) - Date.parse(issued_at) - 3_600_000) <= 1000);
    assert.equal(project.id, cloud.projectId);
    assert.deepEqual(roles.map(({ name }) => name).sort(), ['load-balancer_member', 'member', 'reader']);
  });

  it('lists Keystone and Nova with a version, and Glance, Neutron and Ironic without', () => {
    assert.match(urls.identity, /\/v3$/);
    assert.match(urls.compute, /\/v2\.1$/);
    for (const service of ['image', 'network', 'baremetal']) assert.doesNotMatch(urls[service], /\/v\d/);
  });

  it('answers every bad login alike', async () => {
    const replies = await Promise.all([
      withPassword({ password: 'wrong' }),
      withPassword({ username: 'nobody' }),
      withPassword({ projectName: 'other' }),
      withCredential(cloud.accounts.applicationCredential.id, 'wrong'),
    ]);
    for (const reply of replies) assertHas(reply, { status: 401, body: unauthorized });
  });

  it('trades a token for another that ends at the same time', async () => {
    const traded = await logIn(
      { methods: ['token'], token: { id: login.token } },
      { project: { id: cloud.projectId } },
    );
    assert.equal(traded.body.token.expires_at, login.body.token.expires_at);
  });

  it('scopes an application credential itself, and answers 404 once it is deleted', async () => {
    const id = await addCredential();
    assert.equal((await withCredential(id, 'secret')).body.token.project.id, cloud.projectId);
    assertStatus(await withCredential(id, 'secret', { project: { id: cloud.projectId } }), 401);
    assertStatus(await keystone(`DELETE ${credentialsPath()}/${id}`), 204);
    assertStatus(await withCredential(id, 'secret'), 404);
  });

  it('ends a token with its credential, and then writes the time without a zone', async () => {
    const expires_at = new Date(Date.now() + 600_000).toISOString().slice(0, 19);
    const reply = await withCredential(await addCredential({ expires_at }), 'secret');
    assert.equal(reply.body.token.expires_at, expires_at);
  });

  it('has Nova refuse a junk token', async () => {
    const reply = await bare('GET', `${urls.compute}/servers`, undefined, { 'x-auth-token': 'junk' });
    assertHas(reply, { status: 401, body: unauthorized });
    assert.match(reply.headers['www-authenticate']!, /^Keystone uri=/);
  });

  it('lets a revoked token work where it is cached, so that a create blames the image', async () => {
    const headers = { 'x-auth-token': (await withPassword()).token };
    const list = () => bare('GET', `${urls.compute}/servers`, undefined, headers);
    assertStatus(await list(), 200);
    assertStatus(await keystone('DELETE /auth/tokens', undefined, { 'x-subject-token': headers['x-auth-token'] }), 204);
    assertStatus(await list(), 200);
    assertStatus(await bare('GET', `${urls.network}/v2.0/networks`, undefined, headers), 401);
    assertFault(await postServer({}, undefined, headers), 400, /^Not authorized for image/);
  });

  it('takes only the new password after a change', async () => {
    const user = { password: 'changed' };
    assertStatus(await client('identity', 'root')(`PATCH /users/${cloud.accounts.users.other.id}`, { user }), 200);
    assertStatus(await withPassword({}, 'other'), 401);
    await eventually(async () => (await withPassword(user, 'other')).status === 201);
  });

  it('keeps members from making projects', async () => {
    assertStatus(await keystone('POST /projects', { project: { name: cloud.unique('project') } }), 403);
  });

  it('describes the versions of each service without a token', async () => {
    const root = <Body>(service: string) => bare<Body>('GET', `${urls[service].replace(/\/v\d.*/, '')}/`);
    const identity = await root<{ versions: { values: Version[] } }>('identity');
    assertStatus(identity, 300);
    assert.match(identity.body.versions.values[0].id, /^v3/);
    assertStatus(await root('image'), 300);
    assertHas((await root<{ versions: Version[] }>('network')).body.versions[0], { id: 'v2.0', status: 'CURRENT' });
    assertHas((await root<{ versions: Version[] }>('image')).body.versions.at(-1), { id: 'v2.0', status: 'SUPPORTED' });
    const range = { id: 'v2.1', min_version: '2.1', version: '2.93' };
    assertHas((await root<{ versions: Version[] }>('compute')).body.versions.at(-1), range);
    const ironic = await root<{ default_version: Version }>('baremetal');
    assertHas(ironic.body.default_version, { min_version: '1.1', version: '1.82' });
  });

  it("describes Nova's versioned URL", async () => {
    const reply = await bare<{ version: Version }>('GET', `${urls.compute}/`);
    assertStatus(reply, 200);
    assert.equal(reply.body.version.version, '2.93');
  });

  it('answers at the oldest microversion unless asked, and refuses one too new', async () => {
    const get = (url: string, headers = {}) => bare('GET', url, undefined, { 'x-auth-token': login.token, ...headers });
    assert.equal((await get(`${urls.compute}/servers`)).headers['x-openstack-nova-api-version'], '2.1');
    assertStatus(await get(`${urls.compute}/servers`, { 'openstack-api-version': 'compute 2.200' }), 406);
    assertStatus(await get(`${urls.baremetal}/v1/nodes`, { 'x-openstack-ironic-api-version': '1.200' }), 406);
  });
});
