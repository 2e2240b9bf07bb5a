import { randomUUID } from 'node:crypto';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Cloud } from '../cloud.js';
import { authenticate } from '../keystone/tokens.js';
import type { Api, Call, AnonymousCall } from './api.js';
import { frameworkError, MiddlewareError, HttpError, NO_ROUTE, refuse } from './errors.js';
import { negotiate, versionHeaders } from './microversions.js';
import type { Reply } from './reply.js';
import { router, type Router } from './router.js';

interface Mount {
  api: Api;
  open: Router<AnonymousCall>;
  guarded: Router<Call>;
}

/**
 * Serves every API on one port, each under its prefix. Calls `onChange` after each request that may have changed a
 * record.
 */
export function gateway(cloud: Cloud, host: string, apis: Api[], onChange: () => void): RequestListener {
  const mounts = apis.map((api) => ({ api, open: router(api.anonymousRoutes), guarded: router(api.routes) }));

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(`http://${request.headers.host}${request.url}`);
    const mount = mounts.find(({ api }) => `${url.pathname}/`.startsWith(`${api.prefix}/`));
    const bytes = await buffer(request);
    if (!mount) return send(response, { status: 404, body: frameworkError(NO_ROUTE, request.headers) });
    if (cloud.isStopped(mount.api.name)) return void response.destroy();

    cloud.catchUp();
    cloud.state.counters.requests += 1;
    const requestId = `req-${randomUUID()}`;
    response.setHeader('X-OpenStack-Request-ID', requestId);
    if (mount.api.requestIdHeader) response.setHeader(mount.api.requestIdHeader, requestId);
    const reply = await answer(mount, url, bytes, request, response).catch((error) =>
      failure(mount.api, error, request),
    );
    if (request.method !== 'GET') onChange();
    send(response, reply);
  }

  async function answer(
    { api, open, guarded }: Mount,
    url: URL,
    bytes: Buffer,
    { method = 'GET', headers, socket }: IncomingMessage,
    response: ServerResponse,
  ): Promise<Reply> {
    if (bytes.length > (api.maxBodyBytes ?? Infinity)) {
      const error = new HttpError(
        413,
        `Request is too large. Larger than max_request_body_size (${api.maxBodyBytes}).`,
      );
      return { status: 413, body: frameworkError(error, headers) };
    }
    const call: AnonymousCall = {
      cloud,
      state: cloud.state,
      root: url.origin + api.prefix,
      origin: `http://${host}:${socket.localPort}`,
      path: url.pathname.slice(api.prefix.length),
      query: url.searchParams,
      headers,
      body: headers['content-type'] === 'application/octet-stream' ? bytes : parseJson(bytes),
      version: 0,
    };
    const openAction = open(method, call.path);
    if (openAction) return openAction(call);

    const caller = api.authenticate?.(call) ?? authenticate(call, api.name);
    if (api.microversions) {
      call.version = negotiate(api.microversions, headers);
      response.setHeaders(new Map(Object.entries(versionHeaders(api.microversions, call.version))));
    }
    const action = guarded(method, call.path);
    if (!action) throw NO_ROUTE;
    return action({ ...call, caller });
  }

  // Only two failures get here: a broken connection, and a request line that is not a valid URL.
  return (request, response) => void serve(request, response).catch(() => response.destroy());
}

function parseJson(bytes: Buffer): unknown {
  try {
    return bytes.length > 0 ? JSON.parse(bytes.toString()) : undefined;
  } catch {
    return refuse(400, 'Malformed request body');
  }
}

function failure(api: Api, error: unknown, { headers }: IncomingMessage): Reply {
  if (error instanceof MiddlewareError) return error.reply;
  const refusal = error instanceof HttpError ? error : new HttpError(500, `The simulator failed: ${String(error)}`);
  return { status: refusal.status, body: api.errorBody(refusal, headers) };
}

function send(response: ServerResponse, { status, body, headers }: Reply): void {
  if (body !== undefined) {
    response.setHeader('Content-Type', typeof body === 'string' ? 'text/html; charset=UTF-8' : 'application/json');
  }
  response.statusCode = status;
  response.setHeaders(new Map(Object.entries(headers ?? {})));
  response.end(typeof body === 'object' ? JSON.stringify(body) : body);
}
