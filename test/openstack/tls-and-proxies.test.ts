import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { proxyFor, proxySettings } from '../../common/proxy.js';
import { ConfigError, NetworkError } from '../../openstack/index.js';
import { FakeCloud, listen, LOGIN, PROJECT } from './support/fake-cloud.js';
import { cleanUp, cloudsWith, failure, workspace } from './support/fixtures.js';

function makeCertificates() {
  const { dir } = workspace();
  const make = (name: string, ...options: string[]) => {
    const request = `req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name}`;
    const output = ['-keyout', `${name}.key`, '-out', `${name}.pem`];
    execFileSync('openssl', [...request.split(' '), ...output, ...options], { cwd: dir, stdio: 'pipe' });
    const read = (extension: string) => readFileSync(join(dir, `${name}.${extension}`), 'utf8');
    return { cert: read('pem'), key: read('key') };
  };
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key'];
  return {
    ca: make('ca'),
    stranger: make('stranger'),
    server: make('server', ...signed, '-addext', 'subjectAltName=IP:127.0.0.1'),
    client: make('client', ...signed),
  };
}

/** Forwards to the fake cloud only, and notes what it was asked for. */
async function startProxy(fake: FakeCloud) {
  const asked: string[] = [];
  const upstream = { host: '127.0.0.1', port: Number(new URL(fake.url).port) };
  const server = http.createServer((request, response) => {
    const { method, url: path, headers } = request;
    asked.push(`${method} ${path}`);
    const forward = http.request({ ...upstream, method, path, headers, agent: false }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
    });
    request.pipe(forward);
  });
  server.on('connect', (request, socket) => {
    asked.push(`CONNECT ${request.url} ${request.headers['proxy-authorization']}`);
    const tunnel = connect(upstream, () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket.pipe(tunnel).pipe(socket);
    for (const end of [socket, tunnel]) end.on('error', () => end.destroy());
  });
  return { asked, host: `127.0.0.1:${(await listen(server)).port}` };
}

describe('openstack: TLS and proxies', () => {
  let pems: ReturnType<typeof makeCertificates>;
  before(function () {
    this.timeout(20_000);
    pems = makeCertificates();
  });
  afterEach(cleanUp);

  const setUp = (fake: FakeCloud, settings: object, env = {}) => {
    const { ca, client, stranger } = pems;
    const keys = { 'client.key': client.key, 'stranger.key': stranger.key };
    const certificates = { 'ca.pem': ca.cert, 'client.pem': client.cert, 'both.pem': client.cert + client.key };
    return cloudsWith({ 'clouds.yaml': fake.cloudsYaml(settings), ...keys, ...certificates }, env);
  };
  const project = async (...args: Parameters<typeof setUp>) =>
    (await (await setUp(...args).clouds.open()).scope()).projectId;

  it('sends nothing to a server that it does not trust', async () => {
    const fake = await FakeCloud.start(pems.server);
    const error = await failure(NetworkError, project(fake, {}));
    assert.deepEqual([error.kind, error.sent, fake.seen], ['tls', false, []]);
  });

  it('trusts a private CA, or anyone if told not to verify', async () => {
    const fake = await FakeCloud.start(pems.server);
    assert.equal(await project(fake, { cacert: '~/ca.pem' }), PROJECT);
    assert.equal(await project(fake, { verify: false, cacert: 'missing.pem' }), PROJECT);
    assert.equal(await project(fake, { insecure: 1 }), PROJECT);
  });

  it('picks up a replaced CA file', async () => {
    const { clouds, write } = setUp(await FakeCloud.start(pems.server), { cacert: 'ca.pem' });
    write('ca.pem', pems.stranger.cert);
    assert.equal((await failure(NetworkError, (await clouds.open()).scope())).kind, 'tls');
    write('ca.pem', pems.ca.cert);
    assert.equal((await (await clouds.open()).scope()).projectId, PROJECT);
  });

  it('presents a client certificate, with its key beside it or in it', async () => {
    const fake = await FakeCloud.start({ ...pems.server, ca: pems.ca.cert, requestCert: true });
    await failure(NetworkError, project(fake, { cacert: 'ca.pem' }));
    assert.equal(await project(fake, { cacert: 'ca.pem', cert: 'client.pem', key: 'client.key' }), PROJECT);
    assert.equal(await project(fake, { cacert: 'ca.pem', cert: 'both.pem' }), PROJECT);
  });

  it('names what is wrong with certificate files', async () => {
    const fake = await FakeCloud.start(pems.server);
    const message = async (settings: object) => (await failure(ConfigError, project(fake, settings))).message;
    assert.match(await message({ cacert: 'missing.pem' }), /missing.pem \(cacert\): there is no such file/);
    assert.match(await message({ cert: 'client.pem' }), /holds no private key/);
    assert.match(await message({ cert: 'client.pem', key: 'stranger.key' }), /client certificate cannot be used/);
  });

  it('forwards plain HTTP through HTTP_PROXY, except to hosts in NO_PROXY', async () => {
    const fake = await FakeCloud.start();
    const proxy = await startProxy(fake);
    assert.equal(await project(fake, {}, { HTTP_PROXY: proxy.host }), PROJECT);
    assert.equal(await project(fake, {}, { HTTP_PROXY: proxy.host, no_proxy: 'example.org, 127.0.0.1' }), PROJECT);
    assert.deepEqual(proxy.asked, [`POST ${fake.url}/identity/v3/auth/tokens`]);
    assert.equal(fake.calls(LOGIN).length, 2);
  });

  it('tunnels TLS through HTTPS_PROXY, and still verifies the cloud', async () => {
    const fake = await FakeCloud.start(pems.server);
    const proxy = await startProxy(fake);
    const env = { https_proxy: `http://me:p%40ss@${proxy.host}` };
    assert.equal(await project(fake, { cacert: 'ca.pem' }, env), PROJECT);
    assert.deepEqual(proxy.asked, [`CONNECT ${new URL(fake.url).host} Basic ${btoa('me:p@ss')}`]);
    assert.equal((await failure(NetworkError, project(fake, {}, env))).kind, 'tls');
  });

  it('matches NO_PROXY by domain, port and address range', () => {
    const cases: [string, string, boolean][] = [
      ['*', 'a.example', true],
      ['.example', 'a.example', true],
      ['a.example', 'nova.a.example', true],
      ['a.example', 'nova.example', false],
      ['a.example:5000', 'a.example:5000', true],
      ['a.example:5000', 'a.example', false],
      ['192.0.2.0/24', '192.0.2.7', true],
      ['192.0.2.0/25', '192.0.2.200', false],
      ['::1', '[::1]:5000', true],
      ['2001:db8::/32', '[2001:db8::1]', true],
    ];
    for (const [NO_PROXY, host, direct] of cases) {
      const settings = proxySettings({ HTTPS_PROXY: 'proxy.example:3128', NO_PROXY });
      assert.equal(proxyFor(new URL(`https://${host}`), settings) === undefined, direct, `${NO_PROXY} and ${host}`);
    }
  });
});
