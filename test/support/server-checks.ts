/** Shorthand for tests of standalone servers. `name` is a server's name, without `server/`. */
import assert from 'node:assert/strict';
import type { Consent } from '../../model/consent.js';
import type { ServerSpec } from '../../model/spec.js';
import { eventually } from './eventually.js';
import { SERVER_CREATE, type LoggedRequest } from './fault-proxy.js';
import type { TestMuster } from './muster.js';

export const SERVER_DELETE = { service: 'compute', method: 'DELETE', path: /^\/servers\// } as const;
export const BUILD_POLL = {
  service: 'compute',
  path: '/servers/detail',
  where: ({ query }: LoggedRequest) => 'changes-since' in query,
} as const;

export function createOf(name: string) {
  const where = ({ body }: LoggedRequest) => (body as { server: { name: string } }).server.name === name;
  return { ...SERVER_CREATE, where };
}

export async function serversNamed(t: TestMuster, name: string) {
  return (await t.cloud.servers()).filter((server) => server.name === name);
}

/** Waits for Ready, checks that the cloud holds that one ACTIVE server of the name, and gives it. */
export async function readyServer(t: TestMuster, name: string) {
  const { serverId } = await t.until(`server/${name}`, 'Ready');
  const servers = await serversNamed(t, name);
  assert.deepEqual(
    servers.map(({ id, status }) => [id, status]),
    [[serverId, 'ACTIVE']],
  );
  return servers[0]!;
}

export async function provision(t: TestMuster, spec: ServerSpec, consent?: Consent) {
  await t.muster.apply(spec, consent);
  return readyServer(t, spec.name);
}

export function untilProblem(t: TestMuster, name: string, reason: string, phase?: string) {
  return t.until(
    `server/${name}`,
    (status) => status.problem?.reason === reason && status.phase === (phase ?? status.phase),
  );
}

export async function remove(t: TestMuster, name: string, options?: { keep: boolean }) {
  await t.muster.delete(`server/${name}`, options);
  return t.muster.wait(`server/${name}`, { for: 'deleted', timeoutMs: 90_000 });
}

export async function assertNothingRemains(t: TestMuster) {
  await t.cloud.assertEmpty();
  assert.deepEqual(await t.reserved(), {});
}

export function logLines(t: TestMuster, name: string) {
  return t
    .logs()
    .map((line) => JSON.parse(line))
    .filter(({ ref }) => ref === `server/${name}`);
}

export async function eventsOf(t: TestMuster, workflowId: string, runId?: string) {
  return (await t.temporal.workflow.getHandle(workflowId, runId).fetchHistory()).events!;
}

/** Lets time pass for a test that expects nothing to happen. While all is idle, only audit lists the servers. */
export async function afterAudits(t: TestMuster, count: number) {
  const lists = () => t.cloud.proxy.count({ service: 'compute', path: '/servers/detail' });
  const wanted = lists() + count;
  await eventually(() => lists() >= wanted);
}
