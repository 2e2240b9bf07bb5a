/** Helpers for the contract suite, whose assertions hold on the simulator and, with MUSTER_TEST_CLOUD=lab, on the lab. */
import assert from 'node:assert/strict';
import type { Caller } from '../support/cloud-contents.js';
import { parseBody, send, type Service } from '../support/cloud-http.js';
import type { Headers } from '../support/cloud-session.js';
import { IMAGE_ID, type Server, startTestCloud, type TestCloud, type TestCloudOptions } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';

export const UNKNOWN_ID = '99999999-9999-4999-8999-999999999999';
export const HIDDEN_IMAGE = '22222222-2222-4222-8222-222222222222';
export const PRIVATE_IMAGE = '33333333-3333-4333-8333-333333333333';
export const DEACTIVATED_IMAGE = '44444444-4444-4444-8444-444444444444';

export type Resource = { id: string } & Record<string, unknown>;
type Answer = { status: number; body: unknown };

/** The cloud of the running suite. */
export let cloud: TestCloud;

/** A suite whose tests share one project, since making a project takes the lab seconds. */
export function contract(title: string, tests: () => void, options?: TestCloudOptions) {
  describe(`contract: ${title}`, function () {
    this.timeout(180_000);
    before(async () => {
      cloud = await startTestCloud(options);
    });
    after(() => cloud.close());
    tests();
  });
}

/** Takes requests as `'GET /servers'`. */
export function client(service: Service, as: Caller = 'test') {
  return <Body = Record<string, Resource>>(request: string, body?: unknown, headers?: Headers) => {
    const [method, path] = request.split(' ');
    return cloud.request<Body>(as, service, method, path, body, headers);
  };
}

/** A request with no token unless `headers` has one. */
export async function bare<Body>(method: string, url: string, body?: object, headers: Headers = {}) {
  const json = { accept: 'application/json', 'content-type': 'application/json', ...headers };
  const reply = await send(url, method, json, body && Buffer.from(JSON.stringify(body)));
  return { ...reply, body: parseBody(reply.body) as Body };
}

export function assertStatus({ status, body }: Answer, expected: number) {
  assert.equal(status, expected, `Expected ${expected} but got ${status}: ${JSON.stringify(body)}`);
}

export function assertText(actual: unknown, expected: string | RegExp) {
  if (typeof expected === 'string') assert.equal(actual, expected);
  else assert.match(String(actual), expected);
}

const FAULT_NAMES: Record<number, string> = {
  400: 'badRequest',
  403: 'forbidden',
  404: 'itemNotFound',
  409: 'conflictingRequest',
  413: 'overLimit',
};

/** For Nova and Cinder. */
export function assertFault(answer: Answer, status: number, message: string | RegExp) {
  assertStatus(answer, status);
  const fault = (answer.body as Record<string, { code: number; message: string }>)[FAULT_NAMES[status]];
  assert.equal(fault.code, status);
  assertText(fault.message, message);
}

/** Compares only the fields that `expected` has. */
export function assertHas(actual: unknown, expected: Record<string, unknown>) {
  const fields = Object.keys(expected).map((key) => [key, (actual as Record<string, unknown>)[key]]);
  assert.deepEqual(Object.fromEntries(fields), expected);
}

export function postServer(fields: object = {}, hints?: object, headers?: Headers) {
  const server = { name: 'server', imageRef: IMAGE_ID, flavorRef: 'tiny', networks: 'none', ...fields };
  return client('compute')('POST /servers', { server, 'os:scheduler_hints': hints }, headers);
}

export function serverOnce(id: string, test: (server: Server) => unknown) {
  return eventually(async () => {
    const { server } = (await client('compute')<{ server: Server }>(`GET /servers/${id}`)).body;
    return Boolean(test(server)) && server;
  });
}

export const networkId = (name: string) => cloud.networkId(name);
