import type { IncomingHttpHeaders } from 'node:http';
import type { Cloud } from '../cloud.js';
import type { Caller } from '../keystone/records.js';
import type { ApiName } from '../services.js';
import type { State } from '../state.js';
import type { HttpError } from './errors.js';
import type { Reply } from './reply.js';

/** A request that needs no token. */
export interface AnonymousCall {
  cloud: Cloud;
  state: State;
  /** The service's root as the client reached it, for links. */
  root: string;
  /** Where the simulator listens, for the catalog. */
  origin: string;
  /** The path below the service's root. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  /** Parsed JSON, or the bytes of an upload. */
  body: unknown;
  /** The minor part of the microversion. */
  version: number;
}

export interface Call extends AnonymousCall {
  caller: Caller;
}

/** Handlers by `METHOD /path`. Each `:name` in the path becomes an argument, and the first match wins. */
export type Routes<C = Call> = Record<string, (call: C, ...params: string[]) => Reply | Promise<Reply>>;

export interface Microversions {
  serviceType: string;
  legacyHeader?: string;
  major: number;
  min: number;
  max: number;
  refusal(asked: string): Error;
}

export interface Api {
  name: ApiName;
  prefix: string;
  microversions?: Microversions;
  maxBodyBytes?: number;
  requestIdHeader?: string;
  anonymousRoutes: Routes<AnonymousCall>;
  routes: Routes;
  /** Replaces the check of a Keystone token. */
  authenticate?(call: AnonymousCall): Caller;
  errorBody(error: HttpError, headers: IncomingHttpHeaders): object | string;
}

export function header(call: Pick<AnonymousCall, 'headers'>, name: string): string | undefined {
  return call.headers[name.toLowerCase()]?.toString();
}
