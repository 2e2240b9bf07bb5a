// A pool's record of who has which member. These functions are pure, and change only the records that they are given.
//
// A member is assigned to a lease, then confirms that, and only when all of the lease's members have confirmed is the
// lease told. From its assignment on, a member leaves a lease only on the word of that lease or of the member itself.
import type { Address } from '../../model/status.js';
import type { LeaseClaim, LeaseId } from '../../protocol/lease.js';
import { ticketOf, type HolderOrder, type MemberReport } from '../../protocol/membership.js';
import { assign } from '../runtime/assign.js';
import { dismiss, isLeaving, isUnsure, listMembers, type Member, type Members, type SlottedMember } from './members.js';

export interface PoolLease extends Pick<LeaseClaim, 'name' | 'uid' | 'count' | 'named' | 'askedAtMs' | 'ttlMs'> {
  /** By slot, from each member's confirmation until the lease has been told. */
  confirmed?: Record<number, Confirmation>;
  /** The slots that the lease has been told of. Absent while the lease waits. */
  granted?: number[];
  /** The slots of a grant that the lease has missed or forgotten. Its holder may have had those members. */
  grantedBefore?: number[];
  /** By slot: the addresses of members whose addresses have changed, perhaps since the lease was told. */
  addresses?: Record<number, Address[]>;
  /** The lease needs more than the project's whole limit. */
  oversized?: boolean;
  /** The key of the last notice that reached the lease. */
  told?: string;
  /** The lease's workflow may not be open, and is to be looked up. Meanwhile the lease keeps its members. */
  inDoubt?: boolean;
}

interface Confirmation {
  serverId: string;
  addresses: Address[];
}

export interface LeaseBook {
  members: Members;
  /** In the order in which they were asked for. Absent if the pool has never had a lease. */
  leases?: PoolLease[];
}

export function findLease({ leases }: LeaseBook, uid: string | undefined): PoolLease | undefined {
  return leases?.find((lease) => lease.uid === uid);
}

/** By the lease's uid: its members that are not leaving. */
export function membersByLease(members: Members): Map<string, SlottedMember[]> {
  const byLease = new Map<string, SlottedMember[]>();
  for (const member of listMembers(members)) {
    if (!member.lease || isLeaving(member)) continue;
    if (!byLease.get(member.lease)?.push(member)) byLease.set(member.lease, [member]);
  }
  return byLease;
}

/**
 * A holder that keeps one member by name and for good, as Slurm does, may still be using the server that a restore has
 * lost its lease for. So such a lease is given that server, which would otherwise be replaced.
 */
export function returnFoundMembers({ leases = [], members }: LeaseBook): void {
  for (const { named = [], ttlMs, granted, inDoubt } of leases) {
    const member = named.length === 1 && ttlMs === 0 && !granted && !inDoubt ? members[named[0] ?? -1] : undefined;
    if (member?.unproven && member.state === 'ready' && !member.paused) member.unproven = undefined;
  }
}

export function assignMember(book: LeaseBook, lease: PoolLease, slot: number): void {
  const member = book.members[slot];
  if (!member) return;
  assign(member, { lease: lease.uid, idleSinceMs: undefined });
  delete lease.confirmed?.[slot];
  delete lease.addresses?.[slot];
  queueHolderOrder(member);
}

/** The members to grant. Undefined until enough have confirmed, as a lease gets all its machines or none. */
export function confirmedMembers(
  lease: PoolLease,
  assigned: SlottedMember[],
): ({ slot: number } & Confirmation)[] | undefined {
  const confirmed = assigned.flatMap(({ slot, ticket }) => {
    const confirmation = ticket === undefined && lease.confirmed?.[slot];
    return confirmation ? [{ slot, ...confirmation }] : [];
  });
  return confirmed.length < lease.count ? undefined : confirmed.slice(0, lease.count);
}

// What a lease says

/** `mayReuse` says whether a member that the holder has had goes back to stock. */
export function applyClaim(book: LeaseBook, claim: LeaseClaim, mayReuse: (member: Member) => boolean): void {
  const { name, uid, count, named, askedAtMs, ttlMs, held } = claim;
  if (claim.over) {
    const grantedBefore = findLease(book, uid)?.grantedBefore ?? [];
    const wasHeld = (slot: number): boolean => held?.[slot] !== undefined || grantedBefore.includes(slot);
    return endLease(book, uid, (member, slot) => wasHeld(slot) && (claim.discard || !mayReuse(member)));
  }
  const lease = findLease(book, uid) ?? addLease(book, claim);
  const wasGranted = lease.granted !== undefined;
  assign(lease, { name, count, named, askedAtMs, ttlMs, told: undefined, inDoubt: undefined });
  book.leases?.sort((a, b) => a.askedAtMs - b.askedAtMs);
  if (held) return applyHoldings(book, lease, held);
  if (!wasGranted) return;
  // The lease has missed its grant, or has lost its record, so its members confirm once more.
  assign(lease, { granted: undefined, grantedBefore: lease.granted });
  for (const member of Object.values(book.members)) if (member.lease === uid) queueHolderOrder(member);
}

function applyHoldings(book: LeaseBook, lease: PoolLease, held: Record<number, string>): void {
  assign(lease, { granted: Object.keys(held).map(Number), grantedBefore: undefined, confirmed: undefined });
  for (const [slot, member] of Object.entries(book.members)) {
    const claimedServer = held[Number(slot)];
    if (claimedServer === undefined) {
      if (member.lease === lease.uid) releaseMember(member, false);
    } else if (!member.lease && !member.released && !isLeaving(member)) {
      // The order makes the member report, which shows whether it still has that server.
      assign(member, { lease: lease.uid, claimedServer, queuedOrder: 'retry' });
    }
  }
}

/** Forgets the lease, and frees its members. Those that are `used` up are never leased again. */
export function endLease(book: LeaseBook, uid: string, isUsedUp: (member: Member, slot: number) => boolean): void {
  book.leases = book.leases?.filter((lease) => lease.uid !== uid);
  for (const [slot, member] of Object.entries(book.members)) {
    if (member.lease === uid) releaseMember(member, isUsedUp(member, Number(slot)));
  }
}

function releaseMember(member: Member, isUsedUp: boolean): void {
  assign(member, { released: member.lease, lease: undefined, claimedServer: undefined });
  // A used member keeps its holder's name until it goes, so that even a new pool would not lease it again.
  if (isUsedUp) assign(member, { used: true, ticket: undefined, holderOrderIsQueued: undefined });
  else queueHolderOrder(member);
}

function addLease(book: LeaseBook, { name, uid }: LeaseId): PoolLease {
  const lease = { name, uid, count: 0, askedAtMs: 0, ttlMs: 0, inDoubt: true };
  (book.leases ??= []).push(lease);
  return lease;
}

// What a member says

export type HolderReport = Pick<
  MemberReport,
  'slot' | 'state' | 'holder' | 'serverId' | 'answered' | 'addressChanges' | 'foundNewerAtMs'
>;

/** The member's word on its holder outranks the pool's, as the pool may have been terminated or reset. */
export function applyHolderReport(book: LeaseBook, member: Member, report: HolderReport): void {
  const { slot, holder, serverId } = report;
  if (member.ticket !== undefined && report.answered !== member.ticket) return;
  member.ticket = member.holderOrderIsQueued = undefined;
  if (!holder) return applyMissingHolder(book, member, report);
  if (holder.lease.uid === member.released) return member.used ? undefined : queueHolderOrder(member);

  const lease = findLease(book, holder.lease.uid) ?? addLease(book, holder.lease);
  assign(member, {
    lease: lease.uid,
    released: undefined,
    claimedServer: undefined,
    used: undefined,
    unproven: undefined,
  });
  // The member has refused to go, or will.
  if (report.state !== 'leaving') member.dismissed = member.healing = undefined;
  if (!lease.granted && serverId) (lease.confirmed ??= {})[slot] = { serverId, addresses: holder.addresses };
  // After a restore the member may have a newer server than the one that the lease was given.
  const hasNewerServer = report.foundNewerAtMs !== undefined && lease.granted && report.state === 'ready';
  if (report.addressChanges || hasNewerServer) (lease.addresses ??= {})[slot] = holder.addresses;
}

/** The member has declined its lease, or has been freed, or has a new workflow that knows of no holder. */
function applyMissingHolder(book: LeaseBook, member: Member, { slot, serverId, state }: HolderReport): void {
  // An order to go that overtook the change of holder may have been refused.
  if (member.released && member.dismissed && state !== 'leaving') dismiss(member, member.dismissedFor);
  member.released = undefined;
  if (!member.lease || (member.claimedServer && serverId === undefined)) return;
  const isOtherServer = member.claimedServer !== undefined && member.claimedServer !== serverId;
  if (mayBeInUse(findLease(book, member.lease), slot) && !isOtherServer) queueHolderOrder(member);
  else member.lease = member.claimedServer = undefined;
}

function mayBeInUse(lease: PoolLease | undefined, slot: number): boolean {
  return (lease?.granted ?? lease?.grantedBefore)?.includes(slot) === true || lease?.confirmed?.[slot] !== undefined;
}

/** From a member that was started for a group of `size`. */
export function applyGroupReport(
  { leases = [] }: LeaseBook,
  size: number,
  { state, unreserved, fitsAtMost = Infinity }: Pick<MemberReport, 'state' | 'unreserved' | 'fitsAtMost'>,
): void {
  const hasQuota = (state === 'building' || state === 'ready') && !unreserved;
  for (const lease of leases.filter(({ granted, count }) => !granted && count > 1)) {
    if (lease.count > fitsAtMost) lease.oversized = true;
    else if (hasQuota && lease.count <= size) lease.oversized = undefined;
  }
}

// What a pool tells a member

export function queueHolderOrder(member: Member): void {
  const { lease: uid, released } = member;
  assign(member, { ticket: ticketOf({ lease: uid ? { uid } : undefined, released }), holderOrderIsQueued: true });
}

/** For a member whose workflow has ended, and will never answer. Its next workflow's first report sets things right. */
export function cancelHolderOrder(member: Member): void {
  member.ticket = member.holderOrderIsQueued = undefined;
}

export function queuedHolderOrders(book: LeaseBook): { slot: number; order: HolderOrder }[] {
  return listMembers(book.members)
    .filter((member) => member.holderOrderIsQueued && !isUnsure(member))
    .map(({ slot, lease: uid, released }) => {
      const lease = findLease(book, uid);
      const granted = mayBeInUse(lease, slot) || undefined;
      return { slot, order: { lease: lease && { name: lease.name, uid: lease.uid }, granted, released } };
    });
}
