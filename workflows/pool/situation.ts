// All that a pool's decision rests on.
import type { Policy } from '../../model/policy.js';
import type { ScalingBounds } from '../../model/scaling.js';
import { NO_DEMAND, type Demand } from './demand.js';
import {
  differsFrom,
  isInFlight,
  isLeaving,
  listMembers,
  type Member,
  type Members,
  type SlottedMember,
  type Vacancies,
} from './members.js';

/** The part of the situation that can be read without moving any backoff on, and so also in a query. */
export type Standing = Omit<Situation, 'width' | 'slotsBackingOff' | 'pausedHoldUp'>;

export interface Situation {
  /** The pool's target. */
  replicas: number;
  /** The fingerprint of the spec's template. */
  template: string;
  /** The key of the image that the template's name stands for, as far as the pool knows. */
  image?: string;
  policy: Pick<Policy, 'maxSurge' | 'maxUnavailable' | 'maxAgeMs'>;
  /** A rollout was asked for with `--replace`: members with another template are to be replaced. */
  rolling: boolean;
  /** So are members with these images. */
  rolloutImages?: readonly string[];
  /** How many members may be building or waiting for quota at once. It is 0 while the pool backs off. */
  width: number;
  members: Members;
  /** Set for a pool whose names outlast their members. */
  vacancies?: Vacancies;
  isSpread?: boolean;
  /** Slots whose last replacement was too recent for another. */
  slotsBackingOff: ReadonlySet<number>;
  /** To replay the first release, in which a paused member used up width, and a paused rollback stopped all healing. */
  pausedHoldUp?: boolean;
  /** No unhealthy member is to be replaced for now. */
  healingRests?: boolean;
  /** See check-servers.ts. */
  serversAreInDoubt?: boolean;
  nowMs: number;
  /** Absent for a pool of a fixed size. */
  scaling?: ScalingBounds;
  /** Absent while the pool has no leases. */
  demand?: Demand;
  /** Leases in the pool's project wait for the quota of this many machines. */
  quotaWanted?: number;
}

/** The members, in the groups that the decision speaks of. */
export interface Roster {
  all: SlottedMember[];
  /** The members that are not leaving. */
  staying: SlottedMember[];
  /**
   * The staying members that no lease has, has had or counts on. This is the one filter that keeps a leased member
   * safe: scale-down, rollouts, age limits and healing choose from the stock alone.
   */
  stock: SlottedMember[];
  /** How many members the stock should have. */
  wanted: number;
  /** The members of the stock that a rollout, `maxAge` or `muster replace` is to replace. */
  outdated: SlottedMember[];
}

export function rosterOf(situation: Standing): Roster {
  const { members, replicas, demand: { machines, earmarked } = NO_DEMAND } = situation;
  const all = listMembers(members);
  const staying = all.filter((member) => !isLeaving(member));
  const stock = staying.filter(
    ({ lease, used, unproven, slot }) => !(lease || used || unproven || earmarked.has(slot)),
  );
  const outdated = stock.filter((member) => isOutdated(situation, member));
  return { all, staying, stock, wanted: Math.max(0, replicas - machines), outdated };
}

export function isOutdated(situation: Rollout & Pick<Situation, 'policy' | 'nowMs'>, member: Member): boolean {
  const { policy, nowMs } = situation;
  const isBuilt = member.state === 'ready' || member.state === 'degraded';
  const isDue = member.askedTo === 'replace' || nowMs >= expiryOf(member, policy);
  return (isBuilt && !member.paused && isDue) || isToBeRolled(situation, member);
}

export type Rollout = Pick<Situation, 'rolling' | 'rolloutImages' | 'template' | 'image'>;

export function isToBeRolled(rollout: Rollout, member: Member): boolean {
  const isCovered =
    member.template !== rollout.template || rollout.rolloutImages?.includes(member.image ?? '') === true;
  return rollout.rolling && isCovered && differsFrom(rollout, member);
}

/** When the member reaches `maxAge`. Infinite if it never does. */
export function expiryOf({ createdAtMs = Infinity }: Member, { maxAgeMs = Infinity }: Situation['policy']): number {
  return createdAtMs + maxAgeMs;
}

/** When the member has been idle for `idleTimeout`. Infinite if it is not idle. */
export function idleTimeoutOf({ idleSinceMs = Infinity }: Member, scaling: ScalingBounds | undefined): number {
  return idleSinceMs + (scaling?.idleTimeoutMs ?? Infinity);
}

/** Members come and go all the time, so the pool cannot wait for a quiet moment. */
export function hasTurnover({ scaling, demand }: Standing): boolean {
  return scaling !== undefined || demand !== undefined;
}

/** A waiting lease lacks a member that has its quota. A pool that scales then builds nothing else. */
export function leasesAreShort({ scaling, demand }: Situation): boolean {
  const places = (scaling && demand?.places) ?? [];
  return places.some(({ awaitingQuota, toStart }) => awaitingQuota.length + toStart.length > 0);
}

/**
 * A lease lacks members, and the stock has a member that the ledger has yet to answer. That member may have sent its create,
 * and serves the lease if it has quota. Starting another member, or dismissing this one, could cost a server too many.
 */
export function awaitsLedgerAnswer({ scaling, demand }: Situation, { stock }: Roster): boolean {
  const takesAnyMember = demand?.places.some(({ lease, toStart }) => !lease.named && toStart.length > 0) === true;
  const isUnanswered = ({ unreserved, state, paused }: Member): boolean =>
    unreserved === true && state === 'building' && !paused;
  return scaling !== undefined && takesAnyMember && stock.some(isUnanswered);
}

/** How many more members may be in flight. The one member of an oversized group may wait for ever, so it does not count. */
export function freeWidth(situation: Situation, { staying }: Roster): number {
  const oversized = situation.demand?.places.filter(({ lease }) => lease.oversized) ?? [];
  const inFlight = staying.filter((member) => isInFlight(member) && !stepsAside(situation, member)).length;
  const exempt = situation.width > 0 ? oversized.flatMap(({ awaitingQuota }) => awaitingQuota).length : 0;
  return situation.width - inFlight + exempt;
}

/** A paused member keeps its slot, but holds up no other member. An order to go ends its pause. */
export function stepsAside({ pausedHoldUp }: Situation, { paused, dismissed }: SlottedMember): boolean {
  return paused === true && !dismissed && !pausedHoldUp;
}
