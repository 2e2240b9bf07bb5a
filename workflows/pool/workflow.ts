import type { PoolSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Start } from '../runtime/state.js';
import { supervise } from '../runtime/supervise.js';
import { discoverForRemoval, discoverMembers } from './discover.js';
import { isEmpty, reconcile } from './reconcile.js';
import { startPool } from './start.js';
import type { PoolContext } from './state.js';

/**
 * Keeps a number of like servers, and leases them out. Each member is a workflow of its own, in a numbered slot.
 * target.ts says how many members are wanted, disruption.ts which must go and why, and launch.ts how new members start.
 * Beside that, lease-desk.ts serves the leases.
 */
export async function maintainPool(spec: PoolSpec, start?: Start): Promise<Status> {
  const { pool, controls } = startPool(spec, start);
  return supervise(pool, controls, {
    kind: 'Pool',
    specIsChecked: start?.carried !== undefined,
    maintain: () => maintain(pool),
    onFailedAttempt: (cause) => pool.retries.recordFailedAttempt(cause),
    remove: () => remove(pool),
  });
}

async function maintain(pool: PoolContext): Promise<void> {
  if (!pool.data.discovered) {
    if (pool.intent.consent.replace) pool.data.rolloutTemplate = templateFingerprint(pool.spec.server);
    await pool.waitOutBackoff();
    await discoverMembers(pool);
  }
  await reconcile(pool);
}

async function remove(pool: PoolContext): Promise<void> {
  await discoverForRemoval(pool);
  if (!pool.knownPin) return;
  // A last discovery finds servers that came late or were never known. `delete --keep` skips it, as a kept server may still be stamped.
  do {
    while (!isEmpty(pool)) await reconcile(pool);
  } while (pool.intent.ending === 'delete' && (await discoverMembers(pool)));
  pool.progress.clearProblem();
}
