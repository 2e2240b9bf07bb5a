import { isIllHealth } from '../../model/reasons.js';
import { assign } from '../runtime/assign.js';
import type { Timer, Verdict } from '../runtime/resource.js';
import { deleteStrays } from './delete-or-abandon.js';
import { recordHealth } from './health.js';
import {
  comparesWithCloud,
  expectationOf,
  lostAddressCause,
  noteAddressChange,
  recordInspection,
} from './inspection.js';
import { cloudOutranksHistory, listOwned, namesakesCause, yieldToNewerServer } from './newer-server.js';
import { askRegistriesForHealth, watchedRegistrations } from './registries/health.js';
import { ownerOf, type ServerContext } from './state.js';

/** Shows how a built server is doing, and idles, adding nothing to the history, until a nudge. Then it reads the server. */
export async function monitor(server: ServerContext): Promise<void> {
  const { data, intent } = server;
  const { attempt } = data;
  const id = attempt?.created.server?.id;
  if (!attempt || id === undefined) throw new Error('There is no server to monitor');

  server.conclude(() => verdictOf(server));
  await server.waitUntil(() => data.nudge !== undefined, recoveryTimer(server));

  const { nudge } = data;
  const { trouble, addresses, inspection, zone, flavor } = await server.call('Read the server', (activities) =>
    activities.readServer(server.pin, id, ownerOf(server), expectationOf(server, attempt)),
  );
  const isGone = trouble?.reason === 'ServerGone';
  const hasOtherOwner = trouble?.reason === 'ForeignOwner';
  // Look for a newer server before a pool or a person hears that this server is gone, and builds another.
  if (isGone && cloudOutranksHistory() && (await yieldToNewerServer(server))) return;
  const asksRegistries = !trouble && watchedRegistrations(server, attempt).length > 0;
  const complaint = asksRegistries ? await askRegistriesForHealth(server, attempt) : undefined;
  // A nudge that came during the read may be about a later change, so it stays for the next pass.
  if (data.nudge === nudge) data.nudge = data.nudgeIsUrgent = undefined;
  // A history of the first release has no digest, and sent no report for this.
  if (isGone && attempt.digest && data.unhealthy?.cause.reason !== 'ServerGone') noteAddressChange(attempt);
  if (!isGone) assign(attempt, { zone, flavor });
  recordHealth(server, trouble ?? complaint);
  if (inspection && comparesWithCloud()) recordInspection(server, attempt, inspection);
  else if (!attempt.addresses?.length) attempt.addresses = addresses;

  if (isGone && nudge?.rebuild) {
    server.progress.startClock();
    attempt.needsRollback = true;
  } else if (hasOtherOwner && intent.consent.adopt) {
    // Back to Discovering, which adopts the server.
    assign(data, { attempt: undefined, unhealthy: undefined, discovered: false });
  } else if (nudge?.strays && !hasOtherOwner) {
    await deleteStrays(server, await listOwned(server));
    // The next pass looks at the parts again, and removes any twin.
    attempt.partsClaimedFor = undefined;
  }
}

function verdictOf(server: ServerContext): Verdict | undefined {
  const { unhealthy, nudge, nudgeIsUrgent, attempt } = server.data;
  if (nudgeIsUrgent) return undefined;
  const namesakes = namesakesCause(server);
  if (namesakes) return { phase: 'Blocked', cause: namesakes };
  if (!unhealthy) return attempt?.lostAddress ? { phase: 'Degraded', cause: lostAddressCause(attempt) } : 'converged';
  // The server is about to be read again, and its trouble may be over.
  if (nudge) return undefined;
  return { phase: unhealthy.cause.reason === 'ForeignOwner' ? 'Blocked' : 'Degraded', cause: unhealthy.cause };
}

/** A member in ill health is read again after `unhealthyAfter`, so that its pool replaces it on fresh evidence. */
function recoveryTimer({ data: { unhealthy, member }, policy }: ServerContext): Timer | undefined {
  if (!member || !unhealthy || !isIllHealth(unhealthy.cause.reason) || unhealthy.replaceable) return undefined;
  return { untilMs: unhealthy.sinceMs + policy.unhealthyAfterMs, summary: 'Give it time to recover' };
}
