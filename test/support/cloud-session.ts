import type { IncomingHttpHeaders } from 'node:http';
import { type Catalog, endpointsOf, parseBody, send, type Service } from './cloud-http.js';

export interface Account {
  username: string;
  password: string;
  projectName: string;
}

export interface Reply<Body> {
  status: number;
  headers: IncomingHttpHeaders;
  body: Body;
}

export type Headers = Record<string, string>;

/** For the services whose catalog URL has no version. */
const VERSIONS: Partial<Record<Service, string>> = {
  image: '/v2',
  network: '/v2.0',
  baremetal: '/v1',
  'load-balancer': '/v2',
};
const MICROVERSIONS: Partial<Record<Service, Headers>> = {
  compute: { 'x-openstack-nova-api-version': '2.79', 'openstack-api-version': 'compute 2.79' },
  baremetal: { 'x-openstack-ironic-api-version': '1.80' },
};

/** Plain HTTP as one user. It shares no code with Muster's own client, so that it can judge it. */
export class Session {
  private login?: Promise<{ token: string; endpoints: Map<Service, string> }>;

  constructor(
    private readonly authUrl: string,
    readonly account: Account,
    private readonly scope: 'project' | 'system' = 'project',
  ) {}

  get hasLoggedIn() {
    return this.login !== undefined;
  }

  async offers(service: Service) {
    return (await this.loggedIn()).endpoints.has(service);
  }

  /** Gives whatever the cloud answers. `path` has no version (`/servers`); a Buffer is sent as it is. */
  async request<Body = unknown>(service: Service, method: string, path: string, body?: unknown, headers?: Headers) {
    const attempt = async (): Promise<Reply<Body>> => {
      const { token, endpoints } = await this.loggedIn();
      const endpoint = endpoints.get(service);
      if (!endpoint) throw new Error(`The cloud's catalog has no ${service} service`);
      const url = endpoint + (/\/v\d/.test(endpoint) ? '' : (VERSIONS[service] ?? '')) + path;
      return exchange(url, method, body, { 'x-auth-token': token, ...versionHeaders(service, headers), ...headers });
    };
    const reply = await attempt();
    if (reply.status !== 401) return reply;
    this.login = undefined; // a long run outlives its token
    return attempt();
  }

  /** Gives the body, and throws unless the cloud agrees. */
  async call<Body = unknown>(service: Service, method: string, path: string, body?: unknown) {
    return bodyOf(await this.request<Body>(service, method, path, body), `${method} ${service} ${path}`);
  }

  /** Posts `{kind: fields}` and gives what was made. */
  async create<Made = { id: string; name: string }>(service: Service, path: string, kind: string, fields: object) {
    return (await this.call<Record<string, Made>>(service, 'POST', path, { [kind]: fields }))[kind]!;
  }

  /** Deletes, and doesn't mind if it is already gone. */
  async remove(service: Service, path: string) {
    const reply = await this.request(service, 'DELETE', path);
    if (reply.status !== 404) bodyOf(reply, `DELETE ${service} ${path}`);
  }

  /** The items under `key`, from every page. */
  async list<Item = { id: string }>(service: Service, path: string, key: string) {
    const items: Item[] = [];
    for (let page = path; ;) {
      const body = await this.call<Record<string, unknown>>(service, 'GET', page);
      items.push(...(body[key] as Item[]));
      const links = body[`${key}_links`] as { rel: string; href: string }[] | undefined;
      const next = (body.next as string | undefined) ?? links?.find((link) => link.rel === 'next')?.href;
      if (!next) return items;
      page = path.split('?')[0] + next.slice(next.indexOf('?'));
    }
  }

  private loggedIn() {
    this.login ??= this.logIn().catch((error) => {
      this.login = undefined;
      throw error;
    });
    return this.login;
  }

  private async logIn() {
    const { username, password, projectName } = this.account;
    const domain = { id: 'default' };
    const auth = {
      identity: { methods: ['password'], password: { user: { name: username, password, domain } } },
      scope: this.scope === 'system' ? { system: { all: true } } : { project: { name: projectName, domain } },
    };
    const reply = await exchange<{ token: { catalog: Catalog } }>(`${this.authUrl}/auth/tokens`, 'POST', { auth });
    const { catalog } = bodyOf(reply, `Logging in as ${username}`).token;
    return { token: String(reply.headers['x-subject-token']), endpoints: new Map(endpointsOf(catalog)) };
  }
}

/** A caller who names a microversion, in either of its headers, replaces ours. */
function versionHeaders(service: Service, given: Headers = {}) {
  return Object.keys(given).some((name) => /api-version$/i.test(name)) ? {} : MICROVERSIONS[service];
}

async function exchange<Body>(url: string, method: string, body: unknown, headers?: Headers): Promise<Reply<Body>> {
  const isBinary = Buffer.isBuffer(body);
  const bytes = isBinary ? body : Buffer.from(JSON.stringify(body) ?? '');
  const contentType = isBinary ? 'application/octet-stream' : 'application/json';
  const described = bytes.length > 0 ? { 'content-type': contentType, 'content-length': bytes.length } : {};
  const reply = await send(url, method, { accept: 'application/json', ...described, ...headers }, bytes);
  return { ...reply, body: parseBody(reply.body) as Body };
}

function bodyOf<Body>({ status, body }: Reply<Body>, action: string) {
  if (status >= 400) throw new Error(`${action} gave ${status}: ${JSON.stringify(body)}`);
  return body;
}
