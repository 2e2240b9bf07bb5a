// Which members a pool removes, and why. It is pure, and all of the pool's own reasons are here. None of them can take
// a leased member, as they choose from the roster's `stock`, or from members that no lease has.
//
// A member also goes when a person names it (`muster delete server/NAME` or, unless it is leased, `muster scale --remove`), when the pool is
// deleted, when its one attempt fails, when the pool is paused before the member has created anything, and when the
// member was restarted and finds nothing to pick up. None of those is the pool's choice, so the limits below do not apply.
import { isIllHealth } from '../../model/reasons.js';
import { hasTimedOut, idleMembers } from './idle.js';
import { awaitsQuota, isLeaving, isUnsure, pickForRemoval, type SlottedMember } from './members.js';
import {
  awaitsLedgerAnswer,
  freeWidth,
  hasTurnover,
  leasesAreShort,
  stepsAside,
  type Roster,
  type Situation,
} from './situation.js';
import { someNameIsAway, surplusNames } from './vacancies.js';

export type RemovalReason =
  /** The member has been released, and is not to be reused. Or nobody knows who has had it, and it has been idle since. */
  | 'used'
  /**
   * The pool has more members than its target or, if it scales, than its max. That is also how an outdated member
   * usually goes, once its replacement is Ready. And a member is surplus if it still waits for quota, but with a
   * template or for a purpose that no longer holds.
   */
  | 'surplus'
  /** A pool that scales has no use for the member. idle.ts says when. */
  | 'idle'
  /**
   * The member is outdated, by a rollout, `policy.maxAge` or `muster replace`, and its replacement cannot be built first.
   * `policy.maxUnavailable` limits this.
   */
  | 'outdated'
  /** The member's server is gone, or has been in ill health for `policy.unhealthyAfter`. A new member takes its place. */
  | 'unhealthy';

/** The slots to empty, for each reason. */
export type Removals = Record<RemovalReason, number[]>;

export interface Disruptions {
  remove: Removals;
  /** Set when so many members are in ill health that none is replaced: how many. */
  tooManyUnhealthy?: number;
}

/** A larger share of members in ill health points at the cloud or a registry, and replacing them would only do harm. */
const MAX_SHARE_UNHEALTHY = 0.2;

/**
 * The used members, and beside them one reason at a time, in the order of `RemovalReason`.
 * `launching` says that this pass also starts members.
 */
export function chooseDisruptions(
  situation: Situation,
  roster: Roster,
  { launching }: { launching: boolean },
): Disruptions {
  const used = usedMembers(situation, roster);
  // Doubt never costs a member: nothing else is removed until every slot is accounted for.
  if (roster.staying.some(isUnsure)) return removing({ used });

  const surplus = surplusMembers(situation, roster);
  if (surplus.length > 0) return removing({ used, surplus });

  const idle = idleMembers(situation, roster);
  if (idle.length > 0) return removing({ used, idle });

  const outdated = outdatedToRemoveFirst(situation, roster);
  const unhealthy = roster.staying.filter(({ reason }) => isIllHealth(reason)).length;
  if (unhealthy > Math.max(1, MAX_SHARE_UNHEALTHY * roster.staying.length)) {
    return { ...removing({ used, outdated }), tooManyUnhealthy: unhealthy };
  }
  if (outdated.length > 0 || launching || situation.healingRests) return removing({ used, outdated });

  return removing({ used, unhealthy: unhealthyToReplace(situation, roster) });
}

/** For a pool that may have been restored with an old spec. Losing a member that has no server harms nothing, and often fits the pool to its spec. */
export function onlyServerless({ surplus }: Removals, { members }: Situation): Removals {
  const hasNoServer = (slot: number): boolean =>
    members[slot]?.state === 'waiting' || members[slot]?.reason === 'ServerGone';
  return { ...removing({}).remove, surplus: surplus.filter(hasNoServer) };
}

/** A pause keeps a used member, for a person to look at. */
function usedMembers(situation: Situation, { staying }: Roster): SlottedMember[] {
  const isUsed = (member: SlottedMember): boolean =>
    member.used || (!!member.unproven && hasTimedOut(situation, member));
  return staying.filter((member) => isUsed(member) && !member.lease && !member.paused);
}

function surplusMembers(situation: Situation, roster: Roster): SlottedMember[] {
  if (awaitsLedgerAnswer(situation, roster)) return [];
  const { stock, outdated, wanted } = roster;
  // A member that has no server yet might as well wait with the new template, or for what is wanted now.
  const waitingInVain = stock.filter((member) => awaitsQuota(member) && waitsInVain(situation, member));
  if (waitingInVain.length > 0) return waitingInVain;
  const inTheWay = waitingInTheWay(situation, roster);
  if (inTheWay.length > 0) return inTheWay;
  if (situation.vacancies && !situation.scaling) {
    const slots = new Set(surplusNames(situation, roster));
    return stock.filter(({ slot }) => slots.has(slot));
  }
  if (outdated.length === 0) return excessOf(stock, situation, roster);
  // An outdated member becomes surplus once a new member is Ready in its place.
  const outdatedSlots = new Set(outdated.map(({ slot }) => slot));
  const current = stock.filter(({ slot }) => !outdatedSlots.has(slot));
  return [
    ...excessOf(current, situation, roster),
    ...pickForRemoval(outdated, countServing(roster) - wanted, roster.staying),
  ];
}

/** The member is in the stock, so no lease counts on it. */
function waitsInVain(situation: Situation, { template, purpose, state }: SlottedMember): boolean {
  if (template !== situation.template || purpose?.group) return true;
  return state === 'waiting' && purpose !== undefined && (purpose.need === 'lease' || leasesAreShort(situation));
}

/** The members without quota that have the slot, or use up the width, which a lease needs for a member of its own. */
function waitingInTheWay(situation: Situation, roster: Roster): SlottedMember[] {
  const toStart = situation.demand?.places.flatMap((place) => place.toStart) ?? [];
  if (toStart.length === 0 || situation.width === 0) return [];
  const waiting = roster.stock.filter(({ state, paused }) => state === 'waiting' && !paused);
  const named = waiting.filter((member) => toStart.some(({ slot }) => slot === member.slot));
  return named.length > 0 ? named : pickForRemoval(waiting, toStart.length - freeWidth(situation, roster));
}

/** A pool that scales keeps a member that has a server until its idle timeout, unless its room is needed. */
function excessOf(members: SlottedMember[], { scaling, demand }: Situation, roster: Roster): SlottedMember[] {
  const all = roster.outdated.length > 0 ? members : roster.staying;
  if (!scaling) return pickForRemoval(members, members.length - roster.wanted, all);
  const parked = roster.staying.filter(({ lease, used, unproven, paused }) => !lease && (unproven || (used && paused)));
  const overMax = members.length + parked.length + (demand?.machines ?? 0) - scaling.max;
  const serverless = Math.min(
    members.filter(({ state }) => state === 'waiting').length,
    members.length - roster.wanted,
  );
  return pickForRemoval(members, Math.max(overMax, serverless), all);
}

/** A member is replaced before it is removed. It goes first only if `maxSurge` is 0, or if new members are waiting for quota. */
function outdatedToRemoveFirst(situation: Situation, roster: Roster): SlottedMember[] {
  const { policy, width, vacancies } = situation;
  // A pool that is backing off could not build the replacement.
  if (width === 0 || (vacancies && someNameIsAway(situation, roster))) return [];
  const needRoom = policy.maxSurge === 0 ? Infinity : roster.stock.filter(({ state }) => state === 'waiting').length;
  const mustServe = roster.wanted - Math.min(policy.maxUnavailable, needRoom);
  return pickForRemoval(
    roster.outdated,
    Math.min(countServing(roster) - mustServe, vacancies ? 1 : Infinity),
    roster.staying,
  );
}

/**
 * One member at a time, and never while the pool backs off. A pool without turnover also waits until it is not building
 * or removing any other member.
 */
function unhealthyToReplace(situation: Situation, { all, stock }: Roster): SlottedMember[] {
  const awaited = hasTurnover(situation) ? all.filter(({ healing }) => healing) : all;
  if (situation.width === 0 || awaited.some((member) => isChanging(member) && !stepsAside(situation, member)))
    return [];
  return stock
    .filter(({ replaceable, paused, slot }) => replaceable && !paused && !situation.slotsBackingOff.has(slot))
    .slice(0, 1);
}

/** The outdated members, and the new members that are Ready to stand in for them. */
function countServing({ stock, outdated }: Roster): number {
  const isReady = ({ state }: SlottedMember): boolean => state === 'ready';
  return outdated.length + stock.filter(isReady).length - outdated.filter(isReady).length;
}

/**
 * A delete that is stuck, a failed server that is kept, or a build that is paused, keeps its slot but is not waited for. Nor is a drain that is held
 * up, as the unhealthy member may be what holds it up.
 */
function isChanging(member: SlottedMember): boolean {
  const isStuck = member.reason === 'DeleteStuck' || (member.reason === 'RegistryWaiting' && !member.healing);
  return isLeaving(member) ? !isStuck && !member.keepsFailed : member.state === 'building' && !member.paused;
}

function removing(members: Partial<Record<RemovalReason, SlottedMember[]>>): Disruptions {
  const slotsOf = (reason: RemovalReason): number[] => members[reason]?.map(({ slot }) => slot) ?? [];
  return {
    remove: {
      used: slotsOf('used'),
      surplus: slotsOf('surplus'),
      idle: slotsOf('idle'),
      outdated: slotsOf('outdated'),
      unhealthy: slotsOf('unhealthy'),
    },
  };
}
