/**
 * A loopback proxy in front of the simulator or the lab, which logs every request and injects faults:
 *
 *     proxy.on(SERVER_CREATE, fault.forwardThenAnswer(504), { every: 4 });
 *     const hold = proxy.on({ service: 'baremetal', method: 'PATCH' }, fault.hold('before'), { times: 1 });
 *     await eventually(() => hold.held === 1);
 *     hold.release();
 */
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { type Catalog, parseBody, type RawReply, send } from './cloud-http.js';
import { falseReply, type Fault } from './fault-proxy-faults.js';
import { type LoggedRequest, LOGIN, type Match, matches, RequestLog } from './fault-proxy-log.js';
import { Routes } from './fault-proxy-routes.js';
import { type FaultPicker, Rule, type Schedule } from './fault-proxy-rule.js';

export type { Service } from './cloud-http.js';
export { fault, type Fault } from './fault-proxy-faults.js';
export { type LoggedRequest, LOGIN, type Match, SERVER_CREATE } from './fault-proxy-log.js';
export type { FaultPicker, Rule, Schedule } from './fault-proxy-rule.js';

export interface ProxyOptions {
  /** The cloud's own Keystone URL. */
  authUrl: string;
  /** With `false`, rules still see request bodies but the log forgets them. */
  keepBodies?: boolean;
}

/** The parts of a login's or a create's reply that the proxy learns from. */
interface Telling {
  token?: { catalog?: Catalog; project?: { id: string } };
  server?: { adminPass?: string };
}

/** Headers about one connection or one encoding of the body, which the next hop sets anew. */
const PER_HOP = [
  'host',
  'connection',
  'keep-alive',
  'transfer-encoding',
  'content-length',
  'accept-encoding',
  'expect',
];

/** Room for a whole pool connecting at once. */
const BACKLOG = 4096;

export async function startFaultProxy(options: ProxyOptions) {
  // Idle connections stay open, so that only a rule ever drops one.
  const server = http.createServer({ keepAliveTimeout: 0 }).listen({ host: '127.0.0.1', port: 0, backlog: BACKLOG });
  await once(server, 'listening');
  return new FaultProxy(server, options);
}

export class FaultProxy extends RequestLog {
  readonly url: string;
  /** Keystone through the proxy. A client that logs in here is led to the proxy for every other service. */
  readonly authUrl: string;
  private readonly routes: Routes;
  private readonly rules: Rule[] = [];

  constructor(
    private readonly server: http.Server,
    private readonly options: ProxyOptions,
  ) {
    super();
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.routes = new Routes(this.url, options.authUrl);
    this.authUrl = this.routes.authUrl;
    server.on('request', (incoming, outgoing) => void this.serve(incoming, outgoing));
  }

  /** Adds a rule. Where several would hit a request, the oldest does. */
  on(match: Match, fault: Fault | FaultPicker, schedule: Schedule = {}) {
    const rule = new Rule(match, fault, schedule);
    this.rules.push(rule);
    return rule;
  }

  /** Removes every rule and releases what they hold. */
  clear() {
    for (const rule of this.rules.splice(0)) rule.remove();
  }

  /** Requests that are still held or delayed never reach the cloud. */
  async close() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  private async serve(incoming: http.IncomingMessage, outgoing: http.ServerResponse) {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return; // the client died before it had sent everything
    const route = this.routes.resolve(incoming.url!);
    if (!route) return answer(outgoing, falseReply(404));

    const { upstreamUrl, ...target } = route;
    const request: LoggedRequest = {
      ...target,
      method: incoming.method!,
      headers: incoming.headers,
      body: parseBody(body),
      forwarded: 0,
      receivedAt: Date.now(),
    };
    this.log.push(request);

    const reply = await this.applyRules(request, () => this.forward(request, upstreamUrl, body));
    request.finishedAt = Date.now();
    if (this.options.keepBodies === false) request.body = undefined;
    if (!reply || outgoing.destroyed) return void outgoing.destroy();
    request.status = reply.status;
    answer(outgoing, reply);
  }

  private applyRules(request: LoggedRequest, forward: () => Promise<RawReply>) {
    for (const rule of this.rules) {
      const fault = rule.faultFor(request);
      if (!fault) continue;
      request.fault = fault.name;
      return fault.run({ request, forward, released: () => rule.released() });
    }
    return forward();
  }

  /** Like a load balancer, it answers 503 for a service that is down and 502 for one that hangs up. */
  private async forward(request: LoggedRequest, url: string, body: Buffer): Promise<RawReply> {
    if (!this.server.listening) return falseReply(503);
    request.forwarded++;
    request.forwardedAt = Date.now();
    let reply: RawReply;
    try {
      reply = await send(url, request.method, { ...endToEnd(request.headers), 'content-length': body.length }, body);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ECONNREFUSED') return falseReply(502);
      request.forwarded--;
      return falseReply(503);
    }
    request.upstreamStatus = reply.status;
    if (request.method === 'POST' && reply.status < 300) this.learnFrom(request, reply);
    if (reply.headers.location) reply.headers.location = this.routes.toProxy(reply.headers.location);
    if (!reply.headers['content-type']?.includes('json')) return reply;
    return { ...reply, body: Buffer.from(this.routes.toProxy(reply.body.toString())) };
  }

  private learnFrom(request: LoggedRequest, reply: RawReply) {
    const body = parseBody(reply.body) as Telling | undefined;
    if (body?.server?.adminPass) this.adminPasses.add(body.server.adminPass);
    if (!matches(LOGIN, request)) return;
    const [token, project] = [String(reply.headers['x-subject-token']), body?.token?.project?.id];
    this.tokens.add(token);
    if (project) this.projectIds.add(project);
    if (project) this.projectOfToken.set(token, project);
    this.routes.learn(body?.token?.catalog ?? []);
  }
}

function endToEnd(headers: http.IncomingHttpHeaders) {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !PER_HOP.includes(name)));
}

function answer(outgoing: http.ServerResponse, { status, headers, body }: RawReply) {
  outgoing.writeHead(status, { ...endToEnd(headers), 'content-length': body.length }).end(body);
}
