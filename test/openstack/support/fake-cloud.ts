import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo, Server, Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import type { CloudsOptions } from '../../../openstack/index.js';
import { cloudsWith, onCleanUp } from './fixtures.js';

export const PROJECT = 'a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4';
export const PASSWORD = 'planted-password';
export const LOGIN = 'POST /identity/v3/auth/tokens';
export const NOVA = '/compute/v2.1';

export interface Seen {
  route: string;
  query: Record<string, string>;
  headers: http.IncomingHttpHeaders;
  body: Record<string, Record<string, unknown>>;
}

type Answer = { status?: number; body?: unknown; headers?: Record<string, string> } | 'drop' | 'hang';
type Handler = (request: Seen) => Answer | Promise<Answer>;

/** Listens on loopback until the end of the test. */
export async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket));
  const stop = () => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  };
  onCleanUp(stop);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, stop };
}

/** A login, version documents and canned answers. Any other route gets a web server's 404 page. */
export class FakeCloud {
  url = '';
  stop = () => {};
  readonly seen: Seen[] = [];
  catalog: { type: string; endpoints: object[] }[] = [];
  /** Merged into each token. */
  token: object = {};
  private readonly routes = new Map<string, Handler>();

  static async start(tls?: https.ServerOptions) {
    const fake = new FakeCloud();
    const serve: http.RequestListener = (request, response) => void fake.serve(request, response);
    const { port, stop } = await listen(tls ? https.createServer(tls, serve) : http.createServer(serve));
    fake.url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
    fake.stop = stop;
    fake.catalog = [
      fake.service('compute', NOVA),
      fake.service('image', '/image'),
      fake.service('network', '/network/'),
      fake.service('block-storage', '/volume/v3'),
      fake.service('baremetal', '/baremetal'),
    ];
    fake.on(LOGIN, () => fake.issueToken());
    fake.on(`GET ${NOVA}`, { body: { version: { id: 'v2.1', min_version: '2.1', version: '2.93' } } });
    fake.on('GET /volume/v3', { body: { versions: [{ id: 'v3.0', min_version: '3.0', version: '3.70' }] } });
    fake.on('GET /baremetal/v1', { body: { id: 'v1', version: { id: 'v1', min_version: '1.1', version: '1.82' } } });
    return fake;
  }

  service(type: string, path: string, region = 'One', side = 'public') {
    return { type, endpoints: [{ interface: side, region_id: region, url: this.url + path }] };
  }

  issueToken() {
    const expires_at = new Date(Date.now() + 3_600_000).toISOString();
    const token = { expires_at, project: { id: PROJECT, name: 'demo' }, catalog: this.catalog, ...this.token };
    return { status: 201, headers: { 'x-subject-token': `token-${this.calls(LOGIN).length}` }, body: { token } };
  }

  on(route: string, answer: Answer | Handler) {
    this.routes.set(route, typeof answer === 'function' ? answer : () => answer);
  }

  calls(route: string) {
    return this.seen.filter((request) => request.route === route);
  }

  last(route: string) {
    return this.calls(route).at(-1)!;
  }

  cloudsYaml(settings: object = {}, password = PASSWORD) {
    const auth = { auth_url: `${this.url}/identity`, username: 'demo', password, project_name: 'demo' };
    return JSON.stringify({ clouds: { fake: { auth, ...settings } } });
  }

  open(settings: object = {}, env: NodeJS.ProcessEnv = {}, options: CloudsOptions = {}) {
    return cloudsWith({ 'clouds.yaml': this.cloudsYaml(settings) }, env, options).clouds.open('fake');
  }

  private async serve(request: http.IncomingMessage, response: http.ServerResponse) {
    const url = new URL(request.url!, this.url);
    const seen = {
      route: `${request.method} ${url.pathname}`,
      query: Object.fromEntries(url.searchParams),
      headers: request.headers,
      body: JSON.parse((await text(request)) || '{}'),
    };
    this.seen.push(seen);
    const answer = (await this.routes.get(seen.route)?.(seen)) ?? { status: 404, body: '<h1>Not Found</h1>' };
    if (answer === 'drop') request.socket.destroy();
    if (typeof answer === 'string') return;
    response.writeHead(answer.status ?? 200, { date: new Date(Date.now()).toUTCString(), ...answer.headers });
    response.end(typeof answer.body === 'string' ? answer.body : JSON.stringify(answer.body));
  }
}

export const NEW_SERVER = { name: 'web-1', imageId: 'i', flavorId: 'f', networkIds: ['n'], metadata: {} };
export const CREATED = { status: 202, body: { server: { id: 's1', adminPass: 'planted-admin-pass' } } };
export const UNAUTHORIZED = { status: 401, body: { error: { code: 401, message: 'Authentication is required.' } } };
