import type { IncomingHttpHeaders } from 'node:http';
import type { Service } from './cloud-http.js';

export interface LoggedRequest {
  service: Service;
  method: string;
  /** Relative to the service, without version or project: `/servers/detail`, `/nodes`, `/auth/tokens`. */
  path: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  body?: unknown;
  /** How often it was sent on to the cloud. */
  forwarded: number;
  upstreamStatus?: number;
  /** What the client was told. Unset while it waits, and if it never heard. */
  status?: number;
  fault?: string;
  /** Times are epoch milliseconds. */
  receivedAt: number;
  forwardedAt?: number;
  finishedAt?: number;
}

type Predicate = (request: LoggedRequest) => boolean;

/** All given fields must fit. A string path must be equal. */
export type Match = Predicate | { service?: Service; method?: string; path?: RegExp | string; where?: Predicate };

export const SERVER_CREATE = { service: 'compute', method: 'POST', path: '/servers' } satisfies Match;
export const LOGIN = { service: 'identity', method: 'POST', path: '/auth/tokens' } satisfies Match;

export function matches(match: Match, request: LoggedRequest): boolean {
  if (typeof match === 'function') return match(request);
  const { service = request.service, method = request.method, path = request.path, where } = match;
  return (
    service === request.service &&
    method === request.method &&
    (typeof path === 'string' ? path === request.path : request.path.search(path) >= 0) &&
    (where?.(request) ?? true)
  );
}

/** What went through the proxy, in order of arrival. */
export class RequestLog {
  readonly log: LoggedRequest[] = [];
  /** Secrets that the cloud handed out, for tests that look for leaks. */
  readonly tokens = new Set<string>();
  readonly adminPasses = new Set<string>();
  /** The projects that clients have logged in to. */
  readonly projectIds = new Set<string>();
  readonly projectOfToken = new Map<string, string>();

  requests(match: Match = {}) {
    return this.log.filter((request) => matches(match, request));
  }

  count(match: Match = {}) {
    return this.requests(match).length;
  }

  /** Every attempt to change something, whether or not it got through. Logins don't count. */
  writes() {
    return this.requests((request) => !['GET', 'HEAD'].includes(request.method) && !matches(LOGIN, request));
  }

  /** Server creates that reached the cloud, refused ones too; one that was forwarded twice is listed twice. */
  creates() {
    return this.requests(SERVER_CREATE).flatMap((request) => Array<LoggedRequest>(request.forwarded).fill(request));
  }

  /** Starts counting afresh. The secrets are kept. */
  resetLog() {
    this.log.length = 0;
  }
}
