import assert from 'node:assert/strict';
import { onLab } from './cloud.js';
import { eventually } from './eventually.js';
import type { TestMuster } from './muster.js';

/** Longer than either cloud takes to record a create, even when starved. */
export const SAFE_SETTLE = onLab ? '20s' : '6s';
export const SERVER_LIST = { service: 'compute', method: 'GET', path: '/servers/detail' } as const;
export const SERVER_DELETE = { service: 'compute', method: 'DELETE' } as const;
export const LONG = { timeoutMs: 200_000 };

export const slotNames = (pool: string, count: number) => Array.from({ length: count }, (_, slot) => `${pool}-${slot}`);

export async function serverNames(t: TestMuster) {
  const names = (await t.cloud.servers()).map(({ name }) => name);
  return names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

export async function idsByName(t: TestMuster) {
  return Object.fromEntries((await t.cloud.servers()).map(({ name, id }) => [name, id]));
}

/** Returns once the audit has looked `count` more times: the way to see that something does not happen. */
export async function audits(t: TestMuster, count: number) {
  const looks = () => t.cloud.proxy.count({ ...SERVER_LIST, where: ({ query }) => !query['changes-since'] });
  const target = looks() + count;
  await eventually(() => looks() >= target);
}

export const untilMembersReady = (t: TestMuster, ref: string, count: number) =>
  t.until(ref, ({ phase, replicas }) => phase === 'Ready' && replicas?.ready === count);

/** The moment that the pool ends, nothing of it may be left. */
export async function deleteToNothing(t: TestMuster, ref: string) {
  await t.muster.delete(ref);
  await t.muster.wait(ref, { for: 'deleted', ...LONG });
  await t.cloud.assertEmpty();
  assert.deepEqual(await t.reserved(), {});
}

/** The most servers that were ever asked for and not yet asked to go, by the order of the requests. */
export function peakServers(t: TestMuster, before: number) {
  const deleted = new Set<string>();
  let [alive, peak, trough] = [before, before, before];
  for (const { method, path, upstreamStatus = 500 } of t.cloud.proxy.writes()) {
    if (upstreamStatus >= 300) continue;
    if (method === 'POST' && path === '/servers') peak = Math.max(peak, ++alive);
    if (method === 'DELETE' && !deleted.has(path) && deleted.add(path)) trough = Math.min(trough, --alive);
  }
  return { peak, trough };
}
