// When a pool that scales lets go of members that have a server but no holder. It keeps `min` members that can be leased.
import { isIdle, isLeaving, pickForRemoval, type Member, type Members, type SlottedMember } from './members.js';
import { idleTimeoutOf, type Roster, type Situation } from './situation.js';

export function idleMembers(situation: Situation, roster: Roster): SlottedMember[] {
  if (!situation.scaling) return [];
  const timedOut = timedOutMembers(situation, roster);
  if (timedOut.length > 0) return timedOut;
  const wantedElsewhere = pickForRemoval(roster.stock.filter(isIdle), situation.quotaWanted ?? 0);
  return [...partsOfStalledGroups(situation, roster), ...wantedElsewhere].slice(0, countAboveMin(situation, roster));
}

/** How many idle members the pool would give up for a lease that lacks quota. */
export function countSpare(situation: Pick<Situation, 'scaling'>, roster: Roster): number {
  return Math.min(roster.stock.filter(isIdle).length, countAboveMin(situation, roster));
}

export function hasTimedOut({ scaling, nowMs }: Situation, member: Member): boolean {
  return !member.paused && nowMs >= idleTimeoutOf(member, scaling);
}

/** Starts and stops each member's idle time. */
export function markIdleMembers(members: Members, nowMs: number): void {
  for (const member of Object.values(members)) {
    const isUnused = !member.lease && (member.state === 'ready' || member.state === 'degraded');
    member.idleSinceMs = isUnused ? (member.idleSinceMs ?? nowMs) : undefined;
  }
}

/** The members beyond the target. A Ready member never goes while a member that cannot be leased stands in for it. */
function timedOutMembers(situation: Situation, { staying, stock, wanted }: Roster): SlottedMember[] {
  const ready = stock.filter(({ state }) => state === 'ready');
  const degraded = stock.filter(({ state }) => state === 'degraded');
  const overdue = (members: SlottedMember[]): SlottedMember[] => members.filter((it) => hasTimedOut(situation, it));
  // A stopped member is never healed, and would keep a lease from its room for ever.
  const roomIsWanted = situation.demand?.places.some(({ heldUp }) => heldUp === 'full' || heldUp === 'taken');
  return [
    ...pickForRemoval(overdue(degraded), roomIsWanted ? Infinity : ready.length + degraded.length - wanted),
    ...pickForRemoval(overdue(ready), ready.length - wanted, staying),
  ];
}

/**
 * A group that cannot get the rest of its members does not sit on those that it has. It gives them up at once if it
 * lacks quota that no leaving member is about to free, and after their idle timeout if the pool is backing off.
 */
function partsOfStalledGroups(situation: Situation, { all }: Roster): SlottedMember[] {
  const quotaIsComing = all.some((member) => isLeaving(member) && member.reason !== 'DeleteStuck');
  return (situation.demand?.places ?? []).flatMap(({ idle, building, awaitingQuota, toStart }) => {
    if (building.length > 0) return [];
    const lacksQuota = awaitingQuota.length > 0 && awaitingQuota.every(({ state }) => state === 'waiting');
    if (lacksQuota && !quotaIsComing) return idle;
    return toStart.length > 0 && situation.width === 0 ? idle.filter((member) => hasTimedOut(situation, member)) : [];
  });
}

function countAboveMin({ scaling }: Pick<Situation, 'scaling'>, { staying }: Roster): number {
  const serving = staying.filter((member) => member.lease || isIdle(member)).length;
  return Math.max(0, serving - (scaling?.min ?? Infinity));
}
