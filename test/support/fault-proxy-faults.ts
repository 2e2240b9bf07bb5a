import { STATUS_CODES } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseBody, type RawReply } from './cloud-http.js';
import type { LoggedRequest } from './fault-proxy-log.js';

export interface Exchange {
  request: LoggedRequest;
  /** Sends the request to the cloud, whether or not its client is still there. */
  forward(): Promise<RawReply>;
  /** Resolves when the rule is released or removed. */
  released(): Promise<void>;
}

export interface Fault {
  name: string;
  /** Gives the client's answer, or `undefined` to drop its connection. */
  run(exchange: Exchange): Promise<RawReply | undefined>;
}

/** Before or after the cloud gets the request. */
type When = 'before' | 'after';
type Headers = Record<string, string>;

/** An object is sent as JSON, a string as HTML. The default is a load balancer's error page. */
export function falseReply(status: number, body?: object | string, headers: Headers = {}): RawReply {
  const isJson = typeof body === 'object';
  const text = isJson ? JSON.stringify(body) : (body ?? `<html><h1>${status} ${STATUS_CODES[status]}</h1></html>`);
  const contentType = isJson ? 'application/json' : 'text/html';
  return { status, headers: { 'content-type': contentType, ...headers }, body: Buffer.from(text) };
}

export const fault = {
  /** Answers falsely; the cloud never hears of the request. */
  answer: (status: number, body?: object | string, headers?: Headers): Fault => ({
    name: `answer ${status}`,
    run: async () => falseReply(status, body, headers),
  }),

  /** The cloud does the work, but the client is told otherwise. */
  forwardThenAnswer: (status: number, body?: object | string, headers?: Headers): Fault => ({
    name: `forward, then answer ${status}`,
    async run({ forward }) {
      await forward();
      return falseReply(status, body, headers);
    },
  }),

  drop: (when: When): Fault => ({
    name: `drop ${when} forwarding`,
    async run({ forward }) {
      if (when === 'after') await forward();
      return undefined;
    },
  }),

  delay: (ms: number, when: When = 'before'): Fault => ({
    name: `delay ${ms} ms ${when} forwarding`,
    run: ({ forward }) => pauseAround(forward, when, () => sleep(ms, undefined, { ref: false })),
  }),

  /** Waits for the rule's `release()`. */
  hold: (when: When): Fault => ({
    name: `hold ${when} forwarding`,
    run: ({ forward, released }) => pauseAround(forward, when, released),
  }),

  /** Waits for the rule's `release()`, and then answers falsely. The cloud never hears of the request. */
  holdThenAnswer: (status: number): Fault => ({
    name: `hold, then answer ${status}`,
    run: ({ released }) => released().then(() => falseReply(status)),
  }),

  /** As a retrying middlebox would: the client gets the second answer. */
  forwardTwice: (): Fault => ({
    name: 'forward twice',
    async run({ forward }) {
      await forward();
      return forward();
    },
  }),

  /** Edits a successful JSON reply. `change` returns the new body, or changes it in place. */
  transform: <Body>(change: (body: Body, request: LoggedRequest) => unknown): Fault => ({
    name: 'transform',
    async run({ forward, request }) {
      const reply = await forward();
      const body = parseBody(reply.body);
      if (reply.status >= 400 || typeof body !== 'object') return reply;
      return { ...reply, body: Buffer.from(JSON.stringify(change(body as Body, request) ?? body)) };
    },
  }),
};

async function pauseAround(forward: Exchange['forward'], when: When, pause: () => Promise<void>) {
  if (when === 'before') await pause();
  const reply = await forward();
  if (when === 'after') await pause();
  return reply;
}
