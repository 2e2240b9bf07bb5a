// A pool that has found newer members has an outdated history, so some members that it counts as Ready may have no server
// any more. Counting them would make a live server look like one too many. So the pool checks before it next removes one.
import { memberRef } from '../../model/ref.js';
import { nudgeSignal } from '../../protocol/audit.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';
import { batchSize } from './batch-size.js';
import { CHECK_AGAIN_MS } from './check-members.js';
import { isLeaving, listMembers } from './members.js';
import type { PoolContext } from './state.js';

/** While either of the two waits lasts, its timer brings the next pass. */
export function mayCheckServers({ data, retries }: PoolContext): boolean {
  return data.checkMembersAtMs === undefined && !retries.failedCall;
}

/** A failed call has a timer of its own. */
export function checkServersLater({ data, retries }: PoolContext): void {
  if (!retries.failedCall) data.checkMembersAtMs ??= Date.now() + CHECK_AGAIN_MS;
}

/** A list can be wrong, so a member that it lacks is only asked to read its server. The member's report decides. */
export async function checkServers(pool: PoolContext): Promise<void> {
  const { data, spec } = pool;
  const listed = await pool.tryCall('See which members have a server', (activities) =>
    activities.findSlotsWithServer(pool.pin, spec.name),
  );
  const hasServer = new Set(listed);
  // A paused member would not read its server, and the pool removes no leased member.
  const members = listMembers(data.members).filter((member) => !isLeaving(member) && !member.paused && !member.lease);
  const missing = listed ? members.filter(({ state, slot }) => state === 'ready' && !hasServer.has(slot)) : [];
  // A member that cannot read the cloud counts as building, and so would go first, although it may have a running server.
  const someCannotTell = members.some(({ state, reason }) => state === 'building' && reason === 'CloudUnavailable');
  if (listed && missing.length === 0 && !someCannotTell) data.serversAreInDoubt = undefined;
  const nudged = missing.slice(0, batchSize({}));
  await Promise.all(nudged.map(({ slot }) => signalIfOpen(memberRef(spec.name, slot), nudgeSignal, {})));
}
