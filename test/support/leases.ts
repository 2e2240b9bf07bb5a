import assert from 'node:assert/strict';
import type { LeaseOptions, LeaseRef, LeaseStatus } from '../../client/index.js';
import { eventually } from './eventually.js';
import type { TestMuster } from './muster.js';
import { LONG } from './pools.js';

export const serverIds = ({ machines }: LeaseStatus) => machines.map(({ serverId }) => serverId).sort();
export const cloudIds = async (t: TestMuster) => (await t.cloud.servers()).map(({ id }) => id).sort();

export const lease = (t: TestMuster, name: string, options: LeaseOptions) =>
  t.muster.lease(name, { ...LONG, ...options });

/** Returns once the pool has been told. */
export async function release(t: TestMuster, ref: LeaseRef, options?: { discard?: boolean }) {
  await t.muster.release(ref, options);
  await t.muster.wait(ref, { for: 'deleted', ...LONG });
}

export async function untilLeaseProblem(t: TestMuster, ref: LeaseRef, reason: string) {
  return eventually(async () => {
    const status = await t.muster.get(ref);
    assert.equal(status.problem?.reason, reason);
    return { ...status, problem: status.problem! };
  }, LONG);
}

/** The lease is Ready with the machines that it was given, the cloud has them, and no delete was ever sent for them. */
export async function assertUntouched(t: TestMuster, held: LeaseStatus) {
  const now = await eventually(() => t.muster.wait(held.ref, { timeoutMs: 0 }));
  assert.deepEqual([now.uid, serverIds(now)], [held.uid, serverIds(held)]);
  const present = await cloudIds(t);
  for (const id of serverIds(held)) {
    assert.ok(present.includes(id), `${id} is gone`);
    assert.deepEqual(t.cloud.proxy.requests({ method: 'DELETE', path: `/servers/${id}` }), []);
  }
}

export function untilServers(t: TestMuster, count: number) {
  return eventually(async () => (assert.equal((await t.cloud.servers()).length, count), true), LONG);
}

/** Reads the cloud after each create, which is the only thing that adds a server. Gives the most that it has held. */
export function watchPeak(t: TestMuster) {
  const seen = {
    peak: 0,
    /** A real Nova may leave a server out of a list in its first moments, so a test that expects a peak looks again. */
    async look() {
      const { size } = new Set(await cloudIds(t));
      return (seen.peak = Math.max(seen.peak, size));
    },
  };
  t.cloud.proxy.on(
    { service: 'compute', method: 'POST', path: '/servers' },
    {
      name: 'count the servers',
      async run({ forward }) {
        const reply = await forward();
        await seen.look();
        return reply;
      },
    },
  );
  return seen;
}
