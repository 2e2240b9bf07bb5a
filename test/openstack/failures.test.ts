import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { inspect } from 'node:util';
import { Agent } from 'undici';
import { exchange } from '../../openstack/http/exchange.js';
import { ConfigError, HttpError, NetworkError, type Cloud } from '../../openstack/index.js';
import { CREATED, FakeCloud, listen, LOGIN, NEW_SERVER, NOVA, PASSWORD, UNAUTHORIZED } from './support/fake-cloud.js';
import { cleanUp, failure, onCleanUp, skipTime } from './support/fixtures.js';

const GET = `GET ${NOVA}/servers/s1`;
const CREATE = `POST ${NOVA}/servers`;
const ITEM_NOT_FOUND = { itemNotFound: { code: 404, message: 'Not there.' } };

describe('openstack: failures', () => {
  let fake: FakeCloud;
  let cloud: Cloud;
  beforeEach(async () => {
    fake = await FakeCloud.start();
    fake.on(CREATE, CREATED);
    cloud = await fake.open();
  });
  afterEach(cleanUp);

  describe('gone', () => {
    const resources = [
      {
        path: `${NOVA}/servers/x`,
        own: ITEM_NOT_FOUND,
        other: { fault: { code: 404, message: 'No such API' } },
        calls: () => [cloud.compute.getServer('x'), cloud.compute.deleteServer('x')],
      },
      {
        path: '/volume/v3/volumes/x',
        own: ITEM_NOT_FOUND,
        other: { error: { code: 404, message: 'No route' } },
        calls: () => [cloud.volume.getVolume('x'), cloud.volume.deleteVolume('x')],
      },
      {
        path: '/network/v2.0/floatingips/x',
        own: { NeutronError: { type: 'FloatingIPNotFound', message: 'Not there.' } },
        other: { NeutronError: { type: 'HTTPNotFound', message: 'No route' } },
        calls: () => [cloud.network.getFloatingIp('x'), cloud.network.deleteFloatingIp('x')],
      },
      {
        path: '/baremetal/v1/nodes/x',
        own: { error_message: JSON.stringify({ faultcode: 'Client', faultstring: 'Not there.' }) },
        other: { error_message: JSON.stringify({ code: 404, description: 'No route' }) },
        calls: () => [cloud.baremetal.getNode('x'), cloud.baremetal.deleteNode('x')],
      },
    ];
    for (const { path, own, other, calls } of resources) {
      it(`is only the service's own 404 for ${path}`, async () => {
        const answer = (body: unknown) =>
          ['GET', 'DELETE'].map((verb) => fake.on(`${verb} ${path}`, { status: 404, body }));
        for (const body of ['<h1>Not Found</h1>', other]) {
          answer(body);
          await Promise.all(calls().map((call) => failure(HttpError, call)));
        }
        answer(own);
        assert.deepEqual(await Promise.all(calls()), [undefined, false]);
      });
    }

    it('is never a 404 on a collection', async () => {
      fake.on(`GET ${NOVA}/servers/detail`, { status: 404, body: ITEM_NOT_FOUND });
      assert.equal((await failure(HttpError, cloud.compute.listServers())).status, 404);
    });
  });

  describe('errors', () => {
    it("carry the cloud's words, their kind and the request id", async () => {
      const body = { forbidden: { code: 403, message: 'Maximum number of\nports exceeded\u001b' } };
      fake.on(CREATE, { status: 403, body, headers: { 'x-openstack-request-id': 'req-1', 'retry-after': '2' } });
      const error = await failure(HttpError, cloud.compute.createServer(NEW_SERVER));
      assert.equal(error.message, 'compute: POST /servers answered 403: Maximum number of ports exceeded');
      assert.deepEqual(
        [error.kind, error.native, error.requestId, error.retryAfterMs, error.sent],
        ['forbidden', true, 'req-1', 2000, true],
      );
    });

    it("reduce a load balancer's page to a line", async () => {
      const body = '<html><head><style>p{}</style></head><body><h1>Bad Gateway</h1>\n<p>Try later</p></body></html>';
      const headers = { date: 'Mon, 01 Jan 2001 00:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 00:00:30 GMT' };
      fake.on(GET, { status: 502, body, headers });
      const error = await failure(HttpError, cloud.compute.getServer('s1'));
      assert.deepEqual([error.detail, error.native, error.retryAfterMs], ['Bad Gateway Try later', false, 30_000]);
    });

    it('tell an unusable success, a dropped connection and a timeout apart', async () => {
      const answers = [{ body: '<html>' }, { body: { server: {} } }, 'drop'] as const;
      const kinds = [];
      for (const answer of answers) {
        fake.on(GET, answer);
        kinds.push((await failure(NetworkError, cloud.compute.getServer('s1'))).kind);
      }
      assert.deepEqual(kinds, ['bad-response', 'bad-response', 'dropped']);
      fake.on(LOGIN, 'hang');
      assert.equal((await failure(NetworkError, (await fake.open({ api_timeout: 0.05 })).scope())).kind, 'timeout');
    });

    it('hold no secret, even if the cloud echoes the request', async () => {
      const echo = ({ body, headers }: { body: unknown; headers: object }) => ({
        status: 400,
        body: { message: JSON.stringify([PASSWORD, body, Reflect.get(headers, 'x-auth-token')]) },
      });
      fake.on(CREATE, echo);
      fake.on('PATCH /baremetal/v1/nodes/n', echo);
      const patch = [{ op: 'add', path: '/driver_info/ipmi_password', value: 'planted-bmc' }] as const;
      const shown = inspect(
        [
          await failure(HttpError, cloud.compute.createServer({ ...NEW_SERVER, userData: 'planted-data' })),
          await failure(HttpError, cloud.baremetal.patchNode('n', patch)),
          cloud,
        ],
        { depth: null, showHidden: true },
      );
      assert.match(shown, /web-1/);
      assert.doesNotMatch(shown, new RegExp(`planted|token-1|${btoa('planted-data')}`));
    });
  });

  describe('addresses', () => {
    it('follow no redirect', async () => {
      const elsewhere = await FakeCloud.start();
      fake.on(GET, { status: 307, headers: { location: elsewhere.url } });
      assert.equal((await failure(HttpError, cloud.compute.getServer('s1'))).status, 307);
      assert.deepEqual(elsewhere.seen, []);
    });

    it('keep a name within its segment', async () => {
      fake.on(`GET ${NOVA}/os-keypairs/a%20b%3Fc%23`, { body: { keypair: { name: 'a b?c#' } } });
      assert.equal((await cloud.compute.getKeypair('a b?c#'))?.name, 'a b?c#');
    });

    it('are not requested with an empty id or filter', async () => {
      for (const id of ['', '..', 'a/b']) await failure(ConfigError, cloud.compute.deleteServer(id));
      await failure(ConfigError, cloud.baremetal.listPorts({ address: '' }));
      await failure(ConfigError, cloud.network.listPorts({ deviceId: '' }));
      assert.deepEqual(fake.seen, []);
    });
  });

  describe('sent', () => {
    it('is true after a 503 or a dropped connection, and the create is not repeated', async () => {
      fake.on(CREATE, { status: 503 });
      assert.equal((await failure(HttpError, cloud.compute.createServer(NEW_SERVER))).sent, true);
      fake.on(CREATE, 'drop');
      assert.equal((await failure(NetworkError, cloud.compute.createServer(NEW_SERVER))).sent, true);
      assert.equal(fake.calls(CREATE).length, 2);
    });

    it('is false when discovery or the login fails', async () => {
      for (const route of [`GET ${NOVA}`, LOGIN]) {
        fake.on(route, 'drop');
        const { compute } = await fake.open();
        assert.equal((await failure(NetworkError, compute.createServer(NEW_SERVER))).sent, false);
      }
    });

    it('is false when the connection is refused', async () => {
      const nova = await FakeCloud.start();
      nova.on(`GET ${NOVA}`, { body: { version: { id: 'v2.1' } }, headers: { connection: 'close' } });
      const split = await fake.open({ compute_endpoint_override: nova.url + NOVA });
      await split.endpoint('compute');
      nova.stop();
      const error = await failure(NetworkError, split.compute.createServer(NEW_SERVER));
      assert.deepEqual([error.kind, error.sent], ['unreachable', false]);
    });
  });

  describe('until', () => {
    const createWithinAMinute = () => cloud.until(Date.now() + 60_000).compute.createServer(NEW_SERVER);

    it('lets writes through before the deadline, and only reads after it', async () => {
      fake.on(GET, { body: { server: { id: 's1' } } });
      assert.equal((await createWithinAMinute()).id, 's1');
      const late = cloud.until(Date.now() - 1).until(Infinity);
      assert.equal((await late.compute.getServer('s1'))?.id, 's1');
      assert.equal((await failure(NetworkError, late.compute.deleteServer('s1'))).kind, 'deadline');
    });

    it('sends nothing if the login uses up the time', async () => {
      fake.on(LOGIN, () => (skipTime(61_000), fake.issueToken()));
      const error = await failure(NetworkError, createWithinAMinute());
      assert.deepEqual([error.kind, error.sent, fake.calls(CREATE)], ['deadline', false, []]);
    });

    it('does not resend after a late 401', async () => {
      fake.on(CREATE, () => (skipTime(61_000), UNAUTHORIZED));
      assert.equal((await failure(NetworkError, createWithinAMinute())).kind, 'deadline');
      assert.equal(fake.calls(CREATE).length, 1);
    });

    for (const kind of ['deadline', 'timeout']) {
      it(`writes no byte to a connection that comes up after the ${kind}`, async () => {
        const { port } = await listen(createServer((peer) => peer.resume()));
        const socket: Socket = connect(port, '127.0.0.1');
        await once(socket, 'connect');
        let finishConnecting = () => {};
        const agent = new Agent({ connect: (_options, done) => (finishConnecting = () => done(null, socket)) });
        onCleanUp(() => agent.destroy());
        const request = {
          service: 'compute',
          method: 'POST',
          path: '/',
          headers: {},
          body: Buffer.from('{}'),
        } as const;
        const limits = { timeoutMs: kind === 'timeout' ? 1 : 60_000, sendByMs: Date.now() + 60_000 };
        const outcome = failure(NetworkError, exchange(agent, { ...request, ...limits, url: new URL(fake.url) }));

        if (kind === 'timeout') await outcome;
        else skipTime(61_000);
        finishConnecting();
        const error = await outcome;
        await agent.close();
        assert.deepEqual([error.kind, error.sent, socket.bytesWritten], [kind, false, 0]);
      });
    }
  });
});
