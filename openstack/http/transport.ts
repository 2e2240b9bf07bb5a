import { Agent, ProxyAgent, type Dispatcher } from 'undici';
import { proxyFor } from '../../common/proxy.js';
import type { CloudConfig } from '../config/cloud-config.js';
import { ConfigError, type RequestLabel } from '../errors.js';
import { exchange } from './exchange.js';
import { Reply } from './reply.js';
import { isHttpUrl } from './url.js';

export interface Request extends RequestLabel {
  url: string;
  headers?: Record<string, string>;
  body?: unknown;
  slow?: boolean;
  sendByMs?: number;
  /** Values that an error must not repeat. */
  confidential?: readonly string[];
}

export interface RequestEvent {
  cloud: string;
  service: RequestLabel['service'];
  method: string;
  /** Undefined if no answer came. */
  status: number | undefined;
  durationMs: number;
}

/** Nova checks image, networks and quota before it answers a create, which under load takes most of a minute. */
const CREATE_TIMEOUT_MS = 120_000;

/** A cloud's connections. It neither retries nor follows redirects. */
export class Transport {
  readonly #config: CloudConfig;
  /** By proxy URL; the dispatcher for direct connections is under undefined. */
  readonly #dispatchers = new Map<string | undefined, Dispatcher>();

  constructor(
    config: CloudConfig,
    private readonly onRequest?: (event: RequestEvent) => void,
  ) {
    this.#config = config;
  }

  async send(request: Request): Promise<Reply> {
    const { service, method, path, sendByMs } = request;
    const { name: cloud, timeoutMs } = this.#config;
    const url = new URL(request.url);
    const dispatcher = this.dispatcherFor(url);
    const body = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body));
    const headers = {
      accept: 'application/json',
      'user-agent': 'openstack-muster',
      ...(body && { 'content-type': 'application/json' }),
      ...request.headers,
    };
    const startedMs = performance.now();
    let status: number | undefined;
    try {
      const raw = await exchange(dispatcher, {
        service,
        method,
        path,
        url,
        headers,
        body,
        sendByMs,
        timeoutMs: request.slow ? Math.max(timeoutMs, CREATE_TIMEOUT_MS) : timeoutMs,
      });
      status = raw.status;
      return new Reply(request, raw, request.confidential ?? []);
    } finally {
      this.onRequest?.({ cloud, service, method, status, durationMs: performance.now() - startedMs });
    }
  }

  /** Requests in flight fail. */
  async close(): Promise<void> {
    const open = [...this.#dispatchers.values()];
    this.#dispatchers.clear();
    await Promise.all(open.map((dispatcher) => dispatcher.destroy()));
  }

  private dispatcherFor(url: URL): Dispatcher {
    const { tls, proxies } = this.#config;
    const proxy = proxyFor(url, proxies);
    if (proxy && !isHttpUrl(proxy)) {
      throw new ConfigError(
        `${url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY'} is not an http or https URL.`,
        'Write it like http://proxy.example:3128, or list the cloud in NO_PROXY.',
      );
    }
    let dispatcher = this.#dispatchers.get(proxy);
    if (!dispatcher) {
      // Many proxies allow a tunnel to TLS ports only, so plain HTTP is forwarded instead.
      dispatcher = proxy
        ? new ProxyAgent({ uri: proxy, requestTls: tls, proxyTunnel: false })
        : new Agent({ connect: tls });
      this.#dispatchers.set(proxy, dispatcher);
    }
    return dispatcher;
  }
}
