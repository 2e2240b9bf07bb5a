import type { Reason } from '../../model/reasons.js';
import type { ReplicaCounts } from '../../model/status.js';
import type { LeaveReason } from '../../model/template.js';
import type { Purpose } from '../../protocol/ledger.js';
import type { MemberState } from '../../protocol/membership.js';
import type { PartId } from '../../protocol/parts.js';
import { assign } from '../runtime/assign.js';
import { takeEvenly } from './zones.js';

/** What a pool knows of a taken slot. A pool carries up to 10,000 of these, so all but four keys are mostly absent. */
export interface Member extends Tenancy, Name {
  /**
   * What the member last reported, or one of the pool's own states:
   * - `unconfirmed`: a workflow may have the slot's id, but it may not be this pool's member.
   * - `unknown`: the workflow is this pool's member, and has yet to report.
   * - `lost`: the slot may hold a server, but has no workflow.
   */
  state: Exclude<MemberState, 'gone'> | 'unconfirmed' | 'unknown' | 'lost';
  /** The fingerprint of the member's template. */
  template: string;
  /** The fingerprint of the template that the member's server has, until the member has been sent that template. */
  lacks?: string;
  /** The key of the image that the member's server was built from, once that is known. */
  image?: string;
  drifted?: true;
  /** The member has reported `ServerGone`. Never set in a run of the first release, which did not take such members first. */
  serverIsGone?: true;
  /** Only with `availabilityZone: {spread}`. */
  zone?: string;
  /** The member's name has, or may have, stable parts. */
  hasParts?: true;
  /** The member was started only to remove those. */
  clearing?: true;
  /** Higher is newer. */
  serial: number;
  /** The pool has told the member to go, or is about to. */
  dismissed?: boolean;
  /** Set if that was the pool's own choice. */
  dismissedFor?: LeaveReason;
  /** The member has said that it can still be recalled. */
  draining?: true;
  /** The member's next order takes its dismissal back. */
  recalled?: true;
  /** The member has yet to make a change in place. */
  registering?: true;
  /** See `giveTurns`. */
  turn?: 'wanted' | 'given' | 'taken';
  /** An order is queued for the member: the pool's current order, or that order with a retry. */
  queuedOrder?: 'order' | 'retry';
  paused?: boolean;
  replaceable?: boolean;
  /** The reason of the member's problem, and whether that problem needs a person. */
  reason?: Reason;
  blocked?: boolean;
  /** While the member builds: the batch that it was started in, and the label of its flavor and zone. */
  batch?: number;
  choice?: string;
  /** The member, or its server, is newer than the pool's history. Then the pool may have been restored with an old spec. */
  newerThanHistory?: boolean;
  /** From the member's last report before it was dismissed. */
  foundNewerAtMs?: number;
  /** The member was dismissed in order to be replaced, as it is unhealthy. */
  healing?: boolean;
  /** What a person has asked of the member. */
  askedTo?: 'replace' | 'delete';
  /** The member keeps its failed server for `policy.keepFailed`. It counts as leaving, and so takes up a place. */
  keepsFailed?: true;
  /** Only with `policy.maxAge`. */
  createdAtMs?: number;
  /** Only with `scaling`: since when the member has been built and not leased. */
  idleSinceMs?: number;
  /** Only while the member builds. */
  purpose?: Purpose;
  /** A member with a purpose counts as building only once it has reported that it has its quota. */
  unreserved?: boolean;
}

/** What a pool with stable parts knows of a slot's name, from one member to the next. See vacancies.ts. */
export interface Name {
  /** The name was chosen to go, by the pool or by a person. */
  dropped?: true;
  /** The name has not had a Ready member in this pool. */
  untried?: true;
  /** The zone that its data volumes keep it in. */
  homeZone?: string;
  /** How many of its members have failed since the last that was Ready. */
  failures?: number;
}

export interface Vacancy extends Name {
  parts: PartId[];
  /** One of its parts is newer than the pool's history. */
  newerThanHistory?: true;
}

/** By slot. */
export type Vacancies = Record<number, Vacancy>;

/** A member's part in leases. leases.ts changes these keys. */
interface Tenancy {
  /** The uid of the lease that has the member. */
  lease?: string;
  /** The uid of a lease that has ended, until the member is known to have heard of that. */
  released?: string;
  /** A change of holder awaits the member's answer. Until then its reports say nothing about its holder. */
  ticket?: string;
  holderOrderIsQueued?: boolean;
  /** A lease says that it holds this server in the member's slot. The member has yet to show that it has that server. */
  claimedServer?: string;
  /** The member has been released, and is not to be leased again. */
  used?: boolean;
  /** The server was found with no record of who has had it, so it is never leased. */
  unproven?: boolean;
}

/** By slot. */
export type Members = Record<number, Member>;
export type SlottedMember = Member & { slot: number };

export function listMembers(members: Members): SlottedMember[] {
  // `Number` is a global, and in a workflow each use of one is slow.
  return Object.entries(members).map(([slot, member]) => ({ ...member, slot: +slot }));
}

export const isLeaving = ({ state, dismissed }: Member): boolean => dismissed === true || state === 'leaving';
/** The pool does not know what the slot holds. */
export const isUnsure = ({ state }: Member): boolean => ['unconfirmed', 'unknown', 'lost'].includes(state);
/** The member is building, or waiting for quota. */
export const isInFlight = (member: Member): boolean =>
  !isLeaving(member) && (member.state === 'building' || member.state === 'waiting');

/** The member has no server yet, and waits for the ledger. */
export const awaitsQuota = ({ state, unreserved }: Member): boolean => state === 'waiting' || unreserved === true;
/** Nothing keeps the member from being leased, now or once it is built. */
export const isLeasable = (member: Member): boolean =>
  !(isLeaving(member) || member.lease || member.used || member.unproven || member.paused || member.askedTo) &&
  member.state !== 'degraded';
/** The next lease can have the member at once. */
export const isIdle = (member: Member): boolean => member.state === 'ready' && isLeasable(member);

/** Marks a member to go, and queues the order that tells it so. */
export function dismiss(member: Member | undefined, dismissedFor?: LeaveReason): void {
  if (member)
    assign(member, { dismissed: true, dismissedFor, recalled: undefined, queuedOrder: member.queuedOrder ?? 'order' });
}

/** After an order that may unblock members, each member that is still blocked has to report that again. */
export function clearBlockedFlags(members: Members): void {
  for (const member of Object.values(members)) member.blocked = undefined;
}

/** What a pool would build now: the fingerprint of its template and, if it is known, the key of its image. */
export type Build = Pick<Member, 'template' | 'image'>;

export function differsFrom({ template, image }: Build, member: Member): boolean {
  return member.template !== template || (image !== undefined && (member.image ?? image) !== image);
}

export type Counts = ReplicaCounts & Record<'leased' | 'idle', number>;

export function countMembers(members: Members, wanted: number, build: Build): Counts {
  const counts: Counts = {
    wanted,
    ready: 0,
    building: 0,
    waiting: 0,
    degraded: 0,
    deleting: 0,
    outdated: 0,
    leased: 0,
    idle: 0,
  };
  for (const member of Object.values(members)) {
    const { state } = member;
    if (isLeaving(member)) counts.deleting++;
    else if (state === 'ready' || state === 'waiting' || state === 'degraded') counts[state]++;
    else counts.building++;
    if (!isLeaving(member) && !isUnsure(member) && differsFrom(build, member)) counts.outdated++;
    if (!isLeaving(member) && member.drifted) counts.drifted = (counts.drifted ?? 0) + 1;
    if (!isLeaving(member) && member.lease) counts.leased++;
    if (isIdle(member)) counts.idle++;
  }
  return counts;
}

/** Of two members that could go, the member that is earlier in this list goes. Between equals, the newer of the fullest zone goes. */
const CHEAPEST_TO_LOSE = ['waiting', 'serverGone', 'building', 'degraded', 'ready'];

/** The zones are kept even among `all`. */
export function pickForRemoval(members: SlottedMember[], count: number, all = members): SlottedMember[] {
  if (count <= 0) return [];
  const newestFirst = members.toSorted((a, b) => b.serial - a.serial);
  const tiers = [-1, ...CHEAPEST_TO_LOSE.keys()].map((rank) =>
    newestFirst.filter(
      ({ state, serverIsGone }) => CHEAPEST_TO_LOSE.indexOf(serverIsGone ? 'serverGone' : state) === rank,
    ),
  );
  return takeEvenly(tiers, count, all);
}
