import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Machine } from '../../workers/index.js';
import { closeAfterTest } from './muster-hooks.js';

export async function listen(server: Server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  closeAfterTest({ close: async () => server.close() });
  return (server.address() as AddressInfo).port;
}

type Answer = number | (() => Promise<number> | number);

/** Answers each event as `answers` then says. `register` needs the secret `hook`; `plain` needs none. */
export async function startWebhook(answers: { ready: Answer; remove: Answer } = { ready: 200, remove: 200 }) {
  const calls: { body: Machine & { event: 'ready' | 'remove' }; headers: http.IncomingHttpHeaders }[] = [];
  const server = http.createServer(async (request, response) => {
    const body = (await json(request)) as (typeof calls)[number]['body'];
    calls.push({ body, headers: request.headers });
    const answer = answers[body.event];
    response
      .writeHead(typeof answer === 'number' ? answer : await answer(), { location: '/elsewhere' })
      .end(`You sent ${request.headers.authorization}`);
  });
  const url = `http://127.0.0.1:${await listen(server)}/nodes`;
  const of = (event: string) => calls.filter(({ body }) => body.event === event);
  const register = { webhook: { url, headers: { Authorization: { secret: 'hook' } } } };
  return { calls, of, register, plain: { webhook: { url } } };
}

/** For a worker that must reach a webhook on loopback whatever proxy the machine has. */
export const NO_PROXY = { no_proxy: '*' };
