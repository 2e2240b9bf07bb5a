// What a pool does next, as a pure function of its spec and its members.
import type { Policy } from '../../model/policy.js';
import { isInFlight, isLeaving, isUnsure, listMembers, type Members, type Slotted } from './members.js';

/** More members than this in ERROR at once points at the cloud, where replacing them would only do harm. */
const MAX_SHARE_IN_ERROR = 0.2;

export interface Situation {
  replicas: number;
  template: string;
  policy: Pick<Policy, 'maxSurge' | 'maxUnavailable'>;
  /** Outdated members are to be replaced. */
  rolling: boolean;
  /** How many may be building or waiting at once; 0 while backing off. */
  width: number;
  members: Members;
  /** Slots whose last replacement was too recent for another. */
  resting: ReadonlySet<number>;
  /** To replay the first release: a paused member uses up width, and a paused rollback stops all healing. */
  pausedHoldUp?: boolean;
}

export interface Decision {
  start: number[];
  /** Not wanted any more. */
  surplus: number[];
  /** Taken away so that another can be built, which is only right if one can be. */
  makeRoom: number[];
  heal: number[];
  /** Set when too many are in ERROR for any to be replaced: how many. */
  holdingOff?: number;
  /** It would build or remove, but its spec may be outdated. */
  inDoubt?: boolean;
}

export function decide(situation: Situation): Decision {
  const decision = decideBySpec(situation);
  const { members } = situation;
  if (!Object.values(members).some((member) => member.unexpected && !isLeaving(member))) return decision;
  // Letting go of a member without a server harms nothing, and often leaves a pool that matches its spec.
  const hasNoServer = (slot: number): boolean =>
    members[slot]?.state === 'waiting' || members[slot]?.reason === 'ServerGone';
  const surplus = decision.surplus.filter(hasNoServer);
  const wanted = [decision.start, decision.surplus, decision.makeRoom, decision.heal].flat().length > 0;
  const settled =
    surplus.length === 0 && !Object.values(members).some((member) => isUnsure(member) || member.dismissed);
  return { ...decision, start: [], surplus, makeRoom: [], heal: [], inDoubt: wanted && settled };
}

function decideBySpec(situation: Situation): Decision {
  const all = listMembers(situation.members);
  const live = all.filter((member) => !isLeaving(member));
  const old = situation.rolling ? live.filter(({ template }) => template !== situation.template) : [];
  const decision: Decision = { start: slotsToFill(situation, all, live, old), surplus: [], makeRoom: [], heal: [] };
  // Doubt never costs a member: nothing is taken away until every slot is accounted for.
  if (live.some(isUnsure)) return decision;

  decision.surplus = slotsOf(surplusOf(situation, live, old));
  if (decision.surplus.length > 0) return decision;
  decision.makeRoom = slotsOf(roomMakers(situation, live, old));

  const inError = live.filter(({ reason }) => reason === 'ServerError').length;
  if (inError > Math.max(1, MAX_SHARE_IN_ERROR * live.length)) return { ...decision, holdingOff: inError };
  const underWay = all.some((member) => isUnderWay(member) && !stepsAside(situation, member));
  const busy = decision.start.length + decision.makeRoom.length > 0 || situation.width === 0 || underWay;
  const sick = live.find(({ replaceable, paused, slot }) => replaceable && !paused && !situation.resting.has(slot));
  if (sick && !busy) decision.heal = [sick.slot];
  return decision;
}

/** A slot is taken until its server is gone, so the cloud never holds more than replicas plus surge. */
function slotsToFill(situation: Situation, all: Slotted[], live: Slotted[], old: Slotted[]): number[] {
  const { replicas, policy, width, members } = situation;
  const surge = old.some((member) => !isUnsure(member)) && !live.some(isUnsure) ? policy.maxSurge : 0;
  const count = Math.min(
    replicas + surge - all.length,
    replicas - (live.length - old.length),
    width - live.filter((member) => isInFlight(member) && !stepsAside(situation, member)).length,
  );
  const slots: number[] = [];
  for (let slot = 0; slots.length < count; slot++) if (!(slot in members)) slots.push(slot);
  return slots;
}

function surplusOf({ replicas, template }: Situation, live: Slotted[], old: Slotted[]): Slotted[] {
  // One that has no server yet might as well wait with the new template.
  const stale = live.filter((member) => member.state === 'waiting' && member.template !== template);
  if (stale.length > 0) return stale;
  if (old.length === 0) return leastMissed(live, live.length - replicas);
  const current = live.filter((member) => member.template === template);
  return [...leastMissed(current, current.length - replicas), ...leastMissed(old, serving(live, old) - replicas)];
}

/** A rollout surges first. It deletes first only where it may not surge, or quota leaves no room to. */
function roomMakers({ replicas, policy, width }: Situation, live: Slotted[], old: Slotted[]): Slotted[] {
  if (width === 0) return [];
  const stuck = policy.maxSurge === 0 ? Infinity : live.filter(({ state }) => state === 'waiting').length;
  return leastMissed(old, serving(live, old) - (replicas - Math.min(policy.maxUnavailable, stuck)));
}

/** The old members, and the new ones that are ready to stand in for them. */
function serving(live: Slotted[], old: Slotted[]): number {
  const isReady = ({ state }: Slotted): boolean => state === 'ready';
  return old.length + live.filter(isReady).length - old.filter(isReady).length;
}

/** Waiting and unready members first, then the newest. */
function leastMissed(members: Slotted[], count: number): Slotted[] {
  if (count <= 0) return [];
  const rank = ({ state }: Slotted): number => ['waiting', 'building', 'degraded', 'ready'].indexOf(state);
  return members.toSorted((a, b) => rank(a) - rank(b) || b.born - a.born).slice(0, count);
}

/** A delete that is stuck, or a build that is paused, keeps its slot but holds up nothing else. */
function isUnderWay(member: Slotted): boolean {
  return isLeaving(member) ? member.reason !== 'DeleteStuck' : member.state === 'building' && !member.paused;
}

/** An order to go ends a member's pause. */
function stepsAside({ pausedHoldUp }: Situation, { paused, dismissed }: Slotted): boolean {
  return paused === true && !dismissed && !pausedHoldUp;
}

function slotsOf(members: Slotted[]): number[] {
  return members.map(({ slot }) => slot);
}

/** A failure halves what was really in flight, down to a single probe. */
export function narrowed(width: number, inFlight: number): number {
  return Math.max(1, Math.floor(Math.min(width, inFlight) / 2));
}
