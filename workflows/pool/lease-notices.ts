// What a pool has to tell each of its leases. It is worked out from the state, so a notice can always be sent again.
import { diagnose, type Cause } from '../../model/reasons.js';
import { leaseRef, memberName, memberRef } from '../../model/ref.js';
import { capacityOf } from '../../model/scaling.js';
import { fingerprint } from '../../protocol/fingerprint.js';
import type { Grant, LeaseNews } from '../../protocol/lease.js';
import { earmarkedFor, exceedsCapacity, type Demand, type Place } from './demand.js';
import { confirmedMembers, findLease, membersByLease, type PoolLease } from './leases.js';
import { isLeaving, type SlottedMember } from './members.js';
import type { PoolContext } from './state.js';

export interface DueNotice {
  lease: PoolLease;
  news: LeaseNews;
}

/** The news that leases have not heard yet, grants first. */
export function dueNotices(pool: PoolContext, demand: Demand | undefined): DueNotice[] {
  const assigned = membersByLease(pool.data.members);
  const places = new Map(demand?.places.map((place) => [place.lease, place]));
  const quota = Object.values(pool.data.members).some((member) => member.state === 'waiting' && !isLeaving(member));
  const causeAt = (place?: Place): Cause | undefined => waitingCause(pool, place, quota);
  const due = (pool.data.leases ?? []).flatMap((lease) => {
    const news = newsFor(pool, lease, assigned.get(lease.uid) ?? [], () => causeAt(places.get(lease)));
    return news && keyOf(news) !== lease.told ? [{ lease, news }] : [];
  });
  return due.sort((a, b) => Number(b.news.is === 'granted') - Number(a.news.is === 'granted'));
}

/** A lease hears of a problem once, and not again for each member or attempt that has it. */
export function keyOf(news: LeaseNews): string {
  const cause = 'cause' in news ? news.cause : undefined;
  const key = cause ? `${news.is} ${cause.reason} ${cause.fault ? fingerprint(cause.fault).slice(-4) : ''}` : news.is;
  return news.is === 'holding' && news.addresses ? `${key} ${fingerprint(news.addresses)}` : key;
}

function newsFor(
  pool: PoolContext,
  lease: PoolLease,
  assigned: SlottedMember[],
  causeOfWait: () => Cause | undefined,
): LeaseNews | undefined {
  const { data, intent, ref } = pool;
  if (intent.ending === 'keep') return { is: 'revoked', why: `${ref} was given up with --keep. Its servers remain.` };
  if (data.revokesLeases) return { is: 'revoked', why: `${ref} was deleted with --force.` };
  if (lease.inDoubt) return undefined;
  if (lease.granted) return { is: 'holding', cause: troubleOf(pool, lease, lease.granted), addresses: lease.addresses };
  if (assigned.length >= lease.count) {
    const grant = grantOf(pool, lease, assigned);
    return grant && { is: 'granted', grant };
  }
  const why = refusalOf(pool, lease);
  return why ? { is: 'refused', why } : { is: 'waiting', cause: causeOfWait() };
}

function grantOf({ spec, pin }: PoolContext, lease: PoolLease, assigned: SlottedMember[]): Grant | undefined {
  const { name: pool, cloud } = spec;
  const machines = confirmedMembers(lease, assigned)?.map(({ slot, ...server }) => ({
    ref: memberRef(pool, slot),
    name: memberName(pool, slot),
    pool,
    cloud,
    ...server,
  }));
  return machines && { pool, cloud, scope: pin.scope, atMs: Date.now(), machines };
}

function refusalOf({ data, intent, spec, ref }: PoolContext, lease: PoolLease): string | undefined {
  if (intent.ending) return `${ref} is being deleted.`;
  const capacity = capacityOf(spec);
  if (!exceedsCapacity(data, lease, capacity)) return undefined;
  const size = 'scaling' in spec ? `a max of ${capacity}` : `${capacity} replicas`;
  if (lease.count > capacity) return `${ref} has ${size}, and the lease asks for ${lease.count}.`;
  const beyond = (lease.named ?? []).filter((slot) => slot >= capacity).map((slot) => memberName(spec.name, slot));
  return `${ref} has ${size}, so it has no member ${beyond.join(' or ')}.`;
}

/** Why the pool cannot serve the lease for now. Undefined if the lease's machines are on their way. */
function waitingCause(pool: PoolContext, place: Place | undefined, lacksQuota: boolean): Cause | undefined {
  const { data, intent, retries, spec, ref } = pool;
  if (intent.paused) {
    return { reason: 'PoolUnavailable', message: `${ref} is paused.`, remedy: `Run muster resume ${ref}.` };
  }
  if (place?.heldUp === 'taken') return takenCause(pool, place.lease);
  const isFailing = retries.failedAttempts > 0 || retries.failedCall || pool.shownPhase === 'Blocked';
  const problem = isFailing && pool.shownProblem;
  if (problem) return { ...diagnose(problem), message: `${ref}: ${problem.message}` };
  if (!place) return undefined;
  if (place.heldUp === 'full') {
    return { reason: 'PoolFull', message: `${ref} has ${capacityOf(spec)} members at most, and too few are free.` };
  }
  const troubled = earmarkedFor(place).find(({ reason, state }) => reason && state !== 'ready');
  if (troubled) return memberCause(pool, troubled);
  // A member that has only just asked the ledger may well get its quota.
  const isUnserved = place.heldUp === 'behind' || place.toStart.length > 0;
  if (!lacksQuota || !isUnserved) return undefined;
  return { reason: 'QuotaExceeded', message: `${ref} is limited by ${data.limitedBy?.join(' and ') || 'quota'}.` };
}

function takenCause(pool: PoolContext, { named = [], uid }: PoolLease): Cause {
  const { data, spec } = pool;
  for (const slot of named) {
    const member = data.members[slot];
    const holder = member?.lease === uid ? undefined : findLease(data, member?.lease);
    const ref = memberRef(spec.name, slot);
    if (holder) return { reason: 'MemberLeased', message: `${ref} is held by ${leaseRef(holder.name)}.` };
    if (member?.paused) return { reason: 'MemberPaused', message: `${ref} is paused.` };
    if (member?.reason) return memberCause(pool, { ...member, slot });
    if (!member?.unproven) continue;
    const message = `${ref} was found with no record of its holder, and is replaced after the idle timeout.`;
    return { reason: 'PoolFull', message, remedy: `To replace it now, run muster delete ${ref}.` };
  }
  return { reason: 'MemberLeased', message: 'An earlier lease waits for the same member.' };
}

function troubleOf(pool: PoolContext, lease: PoolLease, slots: number[]): Cause | undefined {
  const remedy = `Muster replaces no machine under its holder. Release ${leaseRef(lease.name)}, and lease again.`;
  for (const slot of slots) {
    const member = pool.data.members[slot];
    if (member?.lease !== lease.uid || isLeaving(member)) {
      return { reason: 'ServerGone', message: `${memberName(pool.spec.name, slot)} has been deleted.`, remedy };
    }
    if (member.state !== 'degraded') continue;
    const cause = memberCause(pool, { ...member, slot });
    // A lost floating IP is put right under its holder.
    return cause.reason === 'AddressLost' ? cause : { ...cause, remedy };
  }
  return undefined;
}

/** The pool keeps one problem for each reason, which may be another member's. */
function memberCause({ data, spec }: PoolContext, { slot, reason = 'ServerError' }: SlottedMember): Cause {
  const name = memberName(spec.name, slot);
  const latest = data.memberProblems[reason];
  if (!latest) return { reason, message: `${name} has a problem. See muster explain ${memberRef(spec.name, slot)}.` };
  if (latest.message.startsWith(`${name}: `)) return latest;
  return { ...latest, message: `${name} has the same problem as ${latest.message}` };
}
