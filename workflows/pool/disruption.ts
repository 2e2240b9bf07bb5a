// Which members a pool removes, and why. It is pure, and all of the pool's own reasons are here.
//
// A member also goes when a person names it (`muster scale --remove`, `muster delete server/NAME`), when the pool is
// deleted, when its one attempt fails, when the pool is paused before the member has created anything, and when the
// member was restarted and finds nothing to pick up. None of those is the pool's choice, so the limits below do not apply.
import { isLeaving, isUnsure, type SlottedMember } from './members.js';
import { stepsAside, type Roster, type Situation } from './situation.js';

export type RemovalReason =
  /**
   * The pool has more members than its target. That is also how a rollout usually removes an outdated member, once its
   * replacement is Ready. And a member is surplus if it still waits for quota with a template that has since changed.
   */
  | 'surplus'
  /** A rollout cannot build first, so an outdated member goes to make room. `policy.maxUnavailable` limits this. */
  | 'outdated'
  /** The member's server is gone, or has been in ERROR for `policy.unhealthyAfter`. A new member takes its place. */
  | 'unhealthy';

/** The slots to empty, for each reason. */
export type Removals = Record<RemovalReason, number[]>;

export interface Disruptions {
  remove: Removals;
  /** Set when so many members are in ERROR that none is replaced: how many. */
  tooManyInError?: number;
}

/** A larger share of members in ERROR points at the cloud, and replacing them would only do harm. */
const MAX_SHARE_IN_ERROR = 0.2;
/** Of two members that could go, the member that is earlier in this list goes. Between equals, the newer goes. */
const CHEAPEST_TO_LOSE = ['waiting', 'building', 'degraded', 'ready'];

/** One reason at a time, in the order of `RemovalReason`. `launching` says that this pass also starts members. */
export function chooseDisruptions(
  situation: Situation,
  roster: Roster,
  { launching }: { launching: boolean },
): Disruptions {
  // Doubt never costs a member: nothing is removed until every slot is accounted for.
  if (roster.staying.some(isUnsure)) return removing({});

  const surplus = surplusMembers(situation, roster);
  if (surplus.length > 0) return removing({ surplus });

  const outdated = outdatedToRemoveFirst(situation, roster);
  const inError = roster.staying.filter(({ reason }) => reason === 'ServerError').length;
  if (inError > Math.max(1, MAX_SHARE_IN_ERROR * roster.staying.length)) {
    return { ...removing({ outdated }), tooManyInError: inError };
  }
  if (outdated.length > 0 || launching) return removing({ outdated });

  return removing({ unhealthy: unhealthyToReplace(situation, roster) });
}

/** For a pool that may have been restored with an old spec. Losing a member that has no server harms nothing, and often fits the pool to its spec. */
export function onlyServerless({ surplus }: Removals, { members }: Situation): Removals {
  const hasNoServer = (slot: number): boolean =>
    members[slot]?.state === 'waiting' || members[slot]?.reason === 'ServerGone';
  return { surplus: surplus.filter(hasNoServer), outdated: [], unhealthy: [] };
}

function surplusMembers({ replicas, template }: Situation, roster: Roster): SlottedMember[] {
  const { staying, outdated } = roster;
  // A member that has no server yet might as well wait with the new template.
  const waitingWithOldTemplate = staying.filter((member) => member.state === 'waiting' && member.template !== template);
  if (waitingWithOldTemplate.length > 0) return waitingWithOldTemplate;
  if (outdated.length === 0) return pickForRemoval(staying, staying.length - replicas);
  // In a rollout, an outdated member becomes surplus once a new member is Ready in its place.
  const current = staying.filter((member) => member.template === template);
  return [
    ...pickForRemoval(current, current.length - replicas),
    ...pickForRemoval(outdated, countServing(roster) - replicas),
  ];
}

/** A rollout builds before it removes. It removes first only if `maxSurge` is 0, or if new members are waiting for quota. */
function outdatedToRemoveFirst({ replicas, policy, width }: Situation, roster: Roster): SlottedMember[] {
  // A pool that is backing off could not build the replacement.
  if (width === 0) return [];
  const needRoom = policy.maxSurge === 0 ? Infinity : roster.staying.filter(({ state }) => state === 'waiting').length;
  const mustServe = replicas - Math.min(policy.maxUnavailable, needRoom);
  return pickForRemoval(roster.outdated, countServing(roster) - mustServe);
}

/** One member at a time, and only while the pool is neither backing off nor building or removing any other member. */
function unhealthyToReplace(situation: Situation, { all, staying }: Roster): SlottedMember[] {
  const isBusy = situation.width === 0 || all.some((member) => isChanging(member) && !stepsAside(situation, member));
  if (isBusy) return [];
  return staying
    .filter(({ replaceable, paused, slot }) => replaceable && !paused && !situation.slotsBackingOff.has(slot))
    .slice(0, 1);
}

/** The outdated members, and the new members that are Ready to stand in for them. */
function countServing({ staying, outdated }: Roster): number {
  const isReady = ({ state }: SlottedMember): boolean => state === 'ready';
  return outdated.length + staying.filter(isReady).length - outdated.filter(isReady).length;
}

function pickForRemoval(members: SlottedMember[], count: number): SlottedMember[] {
  if (count <= 0) return [];
  const rank = ({ state }: SlottedMember): number => CHEAPEST_TO_LOSE.indexOf(state);
  return members.toSorted((a, b) => rank(a) - rank(b) || b.serial - a.serial).slice(0, count);
}

/** A delete that is stuck, or a build that is paused, keeps its slot but is not waited for. */
function isChanging(member: SlottedMember): boolean {
  return isLeaving(member) ? member.reason !== 'DeleteStuck' : member.state === 'building' && !member.paused;
}

function removing({ surplus, outdated, unhealthy }: Partial<Record<RemovalReason, SlottedMember[]>>): Disruptions {
  const slotsOf = (members: SlottedMember[] = []): number[] => members.map(({ slot }) => slot);
  return { remove: { surplus: slotsOf(surplus), outdated: slotsOf(outdated), unhealthy: slotsOf(unhealthy) } };
}
