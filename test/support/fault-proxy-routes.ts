import { type Catalog, endpointsOf, type Service } from './cloud-http.js';

/** A version and, as in Cinder's URLs, the project id that may follow it. */
const VERSION_PREFIX = /^\/v\d+(\.\d+)?(\/[0-9a-f-]{32,36})?(?=\/|$)/;

const withoutVersion = (url: string) => url.replace(/\/v\d+(\.\d+)?(\/.*)?$/, '');

/** Maps `<proxy>/<service>/…` to the cloud's own URLs and back. It learns the services from the logins that pass. */
export class Routes {
  readonly authUrl: string;
  private readonly roots = new Map<Service, string>();

  constructor(
    private readonly proxyUrl: string,
    upstreamAuthUrl: string,
  ) {
    this.roots.set('identity', withoutVersion(upstreamAuthUrl));
    this.authUrl = this.toProxy(upstreamAuthUrl);
  }

  learn(catalog: Catalog) {
    for (const [service, url] of endpointsOf(catalog)) this.roots.set(service, withoutVersion(url));
  }

  resolve(requestUrl: string) {
    const { pathname, search, searchParams } = new URL(this.proxyUrl + requestUrl);
    const service = pathname.split('/')[1] as Service;
    const root = this.roots.get(service);
    if (!root) return undefined;
    const rest = pathname.slice(service.length + 1);
    return {
      service,
      path: rest.replace(VERSION_PREFIX, '') || '/',
      query: Object.fromEntries(searchParams),
      upstreamUrl: root + rest + search,
    };
  }

  /** Rewrites every URL of the cloud in a text: catalogs, discovery documents, next links and redirects alike. */
  toProxy(text: string) {
    return text.replace(/http:\/\/[^\s"'\\<]+/g, (url) => {
      for (const [service, root] of this.roots) {
        const rest = url.slice(root.length);
        if (url.startsWith(root) && /^($|[/?])/.test(rest)) return `${this.proxyUrl}/${service}${rest}`;
      }
      return url;
    });
  }
}
