import assert from 'node:assert/strict';
import type { TestMuster } from './muster.js';

async function contents({ cloud }: TestMuster) {
  const lists = await Promise.all([cloud.servers(), cloud.volumes(), cloud.floatingIps(), cloud.nodes()]);
  const describe = (it) => [it.name, it.id ?? it.uuid, it.provision_state, it.instance_info?.image_source].join(' ');
  return lists.flat().map(describe).sort();
}

/** Gives a check that since now nothing was written to the cloud, and that it holds the same. */
export async function markUntouched(t: TestMuster) {
  const before = await contents(t);
  t.cloud.proxy.resetLog();
  return async () => {
    const writes = t.cloud.proxy.writes().map(({ method, path }) => `${method} ${path}`);
    assert.deepEqual({ writes, contents: await contents(t) }, { writes: [], contents: before });
  };
}

/** Waits for a status, but fails as soon as something is written: the status would then never come. */
export async function untilUntouched(t: TestMuster, untouched: () => Promise<void>, ref: string, wanted) {
  const status = await t.until(ref, (it) => t.cloud.proxy.writes().length > 0 || wanted(it));
  await untouched();
  return status;
}
