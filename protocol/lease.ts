// What a lease stores, and what it and its pools, its holder and its clients say to each other.
import type { LeaseTerms } from '../model/lease.js';
import type { Cause } from '../model/reasons.js';
import { leaseRef, parseMemberName } from '../model/ref.js';
import type { Address, LeasedMachine, LeaseEnd, LeaseStatus, Problem } from '../model/status.js';
import { signal, update } from './define.js';
import type { EndRequest } from './messages.js';

export interface LeaseId {
  name: string;
  uid: string;
}

/** All that a lease knows, apart from its story. It is in the memo, so it can be read and recovered without the workflow. */
export interface LeaseRecord {
  terms: LeaseTerms;
  /** Absent until a worker has run the lease. */
  uid?: string;
  askedAtMs?: number;
  /** That of the last renewal, which may differ from the terms. */
  ttlMs?: number;
  expiresAtMs?: number;
  /** The pools that may have the lease in their queue. */
  asked?: string[];
  /** A pool has taken the lease into its queue. */
  queued?: boolean;
  grant?: Grant;
  problem?: Problem;
  ended?: LeaseEnd;
  discard?: boolean;
  /** The id of a user's workflow that holds the lease, and is signalled each change. */
  holder?: string;
}

export interface Grant {
  pool: string;
  cloud: string;
  scope: string;
  atMs: number;
  machines: LeasedMachine[];
}

/** A lease's whole standing with one pool. It is safe to repeat, and can be worked out from the lease's memo. */
export interface LeaseClaim extends LeaseId {
  count: number;
  /** The slots of the members that were asked for by name. */
  named?: number[];
  askedAtMs: number;
  ttlMs: number;
  /** By slot, the ids of the servers that the holder has been given from this pool. */
  held?: Record<number, string>;
  /** The lease wants nothing more of this pool: it has ended, was refused, or was served by another pool. */
  over?: boolean;
  discard?: boolean;
}

/** From a pool to a lease. Only the latest matters. */
export type LeaseNotice = { uid: string; pool: string } & LeaseNews;

export type LeaseNews =
  /** With a cause, the pool cannot serve the lease for now, so the lease asks its next pool too. */
  | { is: 'waiting'; cause?: Cause; turnedAway?: boolean }
  | { is: 'granted'; grant: Grant }
  /** After the grant: what is wrong with a machine, or that nothing is any more, and by slot any new addresses. */
  | { is: 'holding'; cause?: Cause; addresses?: Record<number, Address[]> }
  /** The pool will never serve the lease. */
  | { is: 'refused'; why: string }
  | { is: 'revoked'; why: string };

export interface RenewRequest {
  uid?: string;
  ttlMs?: number;
  /** By the holder's clock. It decides only if a worker sees the renewal together with the expiry, as after a reset. */
  sentAtMs?: number;
}

export interface ReleaseRequest {
  uid?: string;
  discard?: boolean;
}

export const leaseClaimSignal = signal<[LeaseClaim]>('leaseClaim');
export const leaseNoticeSignal = signal<[LeaseNotice]>('leaseNotice');
export const releaseSignal = signal<[ReleaseRequest?]>('release');
export const renewUpdate = update<LeaseStatus, [RenewRequest | undefined]>('renew');
/** A renewal from a user's workflow, which cannot send an update. */
export const keepAliveSignal = signal<[Omit<RenewRequest, 'ttlMs'>?]>('keepAlive');
/** `delete --force`, to a pool. */
export const forceDeleteSignal = signal<[EndRequest?]>('forceDelete');
/** From a lease to a user's workflow. */
export const leaseChangedSignal = signal<[LeaseStatus]>('musterLeaseChanged');

/** The first run's id outlasts a continue-as-new and a reset, and the client that starts the lease knows it at once. */
export function leaseUidOf(firstRunId: string): string {
  return firstRunId.slice(-12);
}

export function claimOn(pool: string, record: LeaseRecord): LeaseClaim {
  const { terms, uid = '', askedAtMs = 0, ttlMs = terms.ttlMs, asked, grant, ended, discard } = record;
  const slotOf = (member: string): number => parseMemberName(member)?.slot ?? -1;
  const machines = grant?.pool === pool ? grant.machines : undefined;
  return {
    name: terms.name,
    uid,
    count: terms.count,
    named: terms.members?.map(slotOf),
    askedAtMs,
    ttlMs,
    held: machines && Object.fromEntries(machines.map(({ name, serverId }) => [slotOf(name), serverId])),
    over: ended !== undefined || !asked?.includes(pool) || undefined,
    discard,
  };
}

export function leaseStatusOf(record: LeaseRecord): LeaseStatus {
  const { terms, uid, expiresAtMs, queued, grant, problem, ended } = record;
  return {
    ref: leaseRef(terms.name),
    kind: 'Lease',
    name: terms.name,
    uid,
    cloud: grant?.cloud ?? '',
    phase: ended ? 'Deleted' : !grant ? 'Waiting' : problem ? 'Degraded' : 'Ready',
    paused: false,
    failures: {},
    problem,
    pools: terms.pools,
    pool: grant?.pool,
    count: terms.count,
    queued: (queued && !grant && !ended) || undefined,
    machines: ended ? [] : (grant?.machines ?? []),
    expiresAt: expiresAtMs === undefined ? undefined : new Date(expiresAtMs).toISOString(),
    ended,
  };
}
