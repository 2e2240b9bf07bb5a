import assert from 'node:assert/strict';
import { Session } from './cloud-session.js';
import { IMAGE_ID, startTestCloud, type TestCloud } from './cloud.js';
import { eventually } from './eventually.js';
import { fault, type FaultProxy, SERVER_CREATE } from './fault-proxy.js';

describe('the fault proxy', function () {
  this.timeout(120_000);
  let cloud: TestCloud;
  let proxy: FaultProxy;
  let client: Session;

  const FLAVORS = { service: 'compute', path: '/flavors' } as const;
  const serverNamed = (name: string) => ({ server: { name, imageRef: IMAGE_ID, flavorRef: 'tiny', networks: 'none' } });
  const create = (name: string) => client.request('compute', 'POST', '/servers', serverNamed(name));
  const countNamed = async (name: string) => (await cloud.servers()).filter((server) => server.name === name).length;
  const flavorsStatus = async () => (await client.request('compute', 'GET', '/flavors')).status;

  before(async () => {
    cloud = await startTestCloud();
    proxy = cloud.proxy;
    client = new Session(proxy.authUrl, cloud.session('test').account);
    await flavorsStatus();
  });
  beforeEach(() => {
    proxy.clear();
    proxy.resetLog();
  });
  after(() => cloud.close());

  it('logs requests by service, without versions, and notes the secrets in replies', async () => {
    await client.call('image', 'GET', '/images?name=lab-image');
    const { server } = (await create('logged')).body as { server: { adminPass: string } };

    assert.deepEqual(
      proxy.log.map(({ service, method, path, query, status }) => [service, method, path, query, status]),
      [
        ['image', 'GET', '/images', { name: 'lab-image' }, 200],
        ['compute', 'POST', '/servers', {}, 202],
      ],
    );
    assert.deepEqual(
      proxy.writes().map(({ body }) => body),
      [serverNamed('logged')],
    );
    assert.ok(cloud.secrets().includes(server.adminPass));
    assert.ok(cloud.secrets().includes(proxy.log[0]!.headers['x-auth-token'] as string));
  });

  it('keeps discovery and next links on the proxy', async () => {
    const discovery = await (await fetch(`${proxy.url}/compute/`)).text();
    const page = JSON.stringify(await client.call('compute', 'GET', '/flavors?limit=1'));

    assert.ok(discovery.includes(`"${proxy.url}/compute/v2.1`), discovery);
    assert.ok(page.includes(`"${proxy.url}/compute/v2.1/flavors?`), page);
    assert.ok(!(discovery + page).replaceAll(proxy.url, '').includes('127.0.0.1'));
  });

  it('hits on schedule', async () => {
    const rule = proxy.on(FLAVORS, fault.answer(500), { skip: 1, every: 2, times: 2 });
    const statuses = [];
    while (statuses.length < 7) statuses.push(await flavorsStatus());

    assert.deepEqual(statuses, [200, 200, 500, 200, 500, 200, 200]);
    assert.equal(rule.hits, 2);
  });

  it('lets a function pick the fault', async () => {
    const picks = [fault.answer(429, { overLimit: {} }), undefined, fault.delay(50)];
    const rule = proxy.on(FLAVORS, () => picks.shift());

    assert.deepEqual([await flavorsStatus(), await flavorsStatus(), await flavorsStatus()], [429, 200, 200]);
    assert.equal(rule.hits, 2);
  });

  for (const [injected, heard, made] of [
    [fault.answer(503), 503, 0],
    [fault.forwardThenAnswer(504), 504, 1],
    [fault.drop('before'), 'ECONNRESET', 0],
    [fault.drop('after'), 'ECONNRESET', 1],
    [fault.forwardTwice(), 202, 2],
  ] as const) {
    it(`"${injected.name}" gives the client ${heard} and the cloud ${made} of the server`, async () => {
      proxy.on(SERVER_CREATE, injected);
      const outcome = await create(injected.name).then(
        (reply) => reply.status,
        (error) => error.code,
      );

      assert.equal(outcome, heard);
      assert.equal(proxy.creates().length, made);
      assert.equal(await countNamed(injected.name), made);
    });
  }

  it('forwards a held request on release although its client has died', async () => {
    const hold = proxy.on(SERVER_CREATE, fault.hold('before'));
    const death = new AbortController();
    const sent = fetch(`${proxy.url}/compute/v2.1/servers`, {
      method: 'POST',
      headers: {
        'x-auth-token': [...proxy.tokens][0]!,
        'x-openstack-nova-api-version': '2.79',
        'content-type': 'application/json',
      },
      body: JSON.stringify(serverNamed('late')),
      signal: death.signal,
    });
    await eventually(() => hold.held === 1);
    death.abort();
    await assert.rejects(sent);
    assert.equal(await countNamed('late'), 0);

    hold.release();
    await eventually(() => proxy.creates()[0]?.upstreamStatus === 202);
    assert.equal(await countNamed('late'), 1);
  });

  it('holds an answer after the cloud has acted', async () => {
    const hold = proxy.on(SERVER_CREATE, fault.hold('after'));
    const reply = create('unheard');
    await eventually(() => hold.held === 1);
    assert.equal(await countNamed('unheard'), 1);
    assert.equal(proxy.creates()[0]!.status, undefined);

    hold.release();
    assert.equal((await reply).status, 202);
  });

  it('transforms a reply until the rule is removed', async () => {
    const rule = proxy.on(
      FLAVORS,
      fault.transform(() => ({ flavors: [] })),
    );
    assert.deepEqual(await client.list('compute', '/flavors', 'flavors'), []);
    rule.remove();
    assert.notDeepEqual(await client.list('compute', '/flavors', 'flavors'), []);
  });
});
