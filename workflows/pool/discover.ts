// A pool acts only after one complete list of the cloud and of the open workflows, as an earlier run may have left members.
import type { Activities, PoolDiscovery } from '../../activities/index.js';
import { hasStableParts } from '../../model/parts.js';
import { resourceKindsOf } from '../../model/template.js';
import type { SlotWithParts } from '../../protocol/parts.js';
import { assign } from '../runtime/assign.js';
import { discoverBeforeEnding } from '../runtime/discover-before-ending.js';
import { AttemptFailed } from '../runtime/failures.js';
import { beganInFormat2 } from '../runtime/patches.js';
import { foreignOwnerCause } from '../server/foreign-owner.js';
import { takeClaim } from './lease-desk.js';
import { addFoundMembers, distrustsOutdatedSpec } from './newer-members.js';
import type { PoolContext } from './state.js';
import { addFoundVacancy } from './vacancies.js';

const SUMMARY = 'See what is already there';

/** Gives true if it found a member that the pool did not know. */
export async function discoverMembers(pool: PoolContext): Promise<boolean> {
  const { data, intent, progress } = pool;
  const discovery = await pool.call(SUMMARY, listCloudFor(pool));
  pool.setPin(discovery.pin);
  if (discovery.foreign.length > 0 && !intent.consent.adopt && !intent.ending) {
    throw new AttemptFailed(foreignOwnerCause(discovery.foreign));
  }
  const stamped = [...discovery.stamped, ...(intent.consent.adopt ? discovery.foreignSlots : [])];
  const count = addFoundMembers(pool, { open: discovery.open, stamped }).length;
  const foundNames = addFoundNames(pool, discovery.withParts);
  const members = Object.values(data.members);
  if (discovery.reset && !data.discovered && members.length > 0 && distrustsOutdatedSpec()) {
    for (const member of members) member.newerThanHistory = true;
  }
  const taken = new Set(stamped);
  if (!data.discovered && discovery.open.some((slot) => !taken.has(slot)) && beganInFormat2())
    data.serversAreInDoubt = true;
  progress.dropLeftovers(discovery.gone ?? []);
  // Only the last discovery of a delete lists the newer servers, so that none is listed twice.
  for (const leftover of count === 0 && !foundNames ? (discovery.newer ?? []) : []) {
    // A member may have listed it already, and discovery is not told of the ports among the leftovers.
    if (leftover.kind === 'port') progress.addLeftoverOnce(leftover);
    else progress.addLeftover(leftover);
  }
  if (count > 0 && !intent.ending) progress.addEvent(`Found ${count} members from before.`);
  for (const claim of discovery.claims ?? []) takeClaim(pool, claim);
  data.discovered = true;
  return count > 0 || foundNames;
}

/** Gives true if it found a vacancy. The end of a delete looks only once, as a part that is in use is found every time. */
function addFoundNames({ data }: PoolContext, found: SlotWithParts[] = []): boolean {
  if (found.length === 0 || data.hasSweptParts) return false;
  if (data.discovered) data.hasSweptParts = true;
  else data.namesAreInDoubt = true;
  for (const name of found) {
    const member = data.members[name.slot];
    if (member) assign(member, { hasParts: true, homeZone: name.zone, untried: true });
    else addFoundVacancy(data, name);
  }
  return found.some(({ slot }) => data.vacancies?.[slot]);
}

export async function discoverForRemoval(pool: PoolContext): Promise<void> {
  if (!pool.knownPin) pool.setPin((await discoverBeforeEnding(pool, SUMMARY, listCloudFor(pool)))?.pin);
  if (pool.knownPin && !pool.data.discovered) await discoverMembers(pool);
}

function listCloudFor(pool: PoolContext): (activities: Activities) => Promise<PoolDiscovery> {
  return (activities) => {
    const { spec, data, intent, knownPin: pin } = pool;
    const deleteAskedAtMs = data.discovered ? intent.endingAskedAtMs : undefined;
    const kinds = resourceKindsOf(spec.server);
    return activities.discoverPool({
      cloud: spec.cloud,
      pin,
      name: spec.name,
      kinds,
      deleteAskedAtMs,
      hasParts: hasStableParts(spec.server) || undefined,
      leftovers: pool.progress.checkableLeftovers,
    });
  };
}
