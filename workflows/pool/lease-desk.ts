// Serves a pool's leases. It runs beside the pool's passes, so that a slow cloud never keeps an idle member from a lease.
// A message counts as sent only once it has arrived, and all are safe to repeat, so the pool may continue as new at any point.
import { CancellationScope, condition, setHandler, sleep } from '@temporalio/workflow';
import { leaseRef, memberRef, parseMemberName } from '../../model/ref.js';
import { leaseClaimSignal, leaseNoticeSignal, type LeaseClaim, type LeaseNews } from '../../protocol/lease.js';
import { holderOrderSignal, ticketOf, type HolderOrder } from '../../protocol/membership.js';
import { activities } from '../runtime/activities.js';
import { assign } from '../runtime/assign.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { retryUntilDone } from '../runtime/retry-until-done.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';
import type { Demand } from './demand.js';
import { dueNotices, keyOf, type DueNotice } from './lease-notices.js';
import {
  applyClaim,
  assignMember,
  endLease,
  findLease,
  queuedHolderOrders,
  returnFoundMembers,
  type PoolLease,
} from './leases.js';
import { isOutdatedNow, standingOf } from './observe.js';
import { noteChange, type PoolContext } from './state.js';

/** With 10,000 members, this many leases still fit into the state that a pool carries. */
const MAX_LEASES = 4000;
const SIGNALS_AT_ONCE = 50;
const LOOKUPS_AT_ONCE = 100;
const LOOK_AGAIN_MS = 5000;

export function openLeaseDesk(pool: PoolContext): void {
  setHandler(leaseClaimSignal, (claim) => onClaim(pool, claim), { description: 'From a lease' });
  if (pool.data.leases) pool.data.deskIsDue = true;
  void CancellationScope.nonCancellable(() => Promise.all([serveLeases(pool), lookUpDoubtfulLeases(pool)]));
}

function onClaim(pool: PoolContext, claim: LeaseClaim): void {
  // A worker of the first release ignores this signal, and a replay of that worker's history must too.
  if (!patchedInFormat2('leases')) return;
  const { data, ref } = pool;
  const isNew = !claim.over && !claim.held && !findLease(data, claim.uid);
  if (!isNew || (data.leases?.length ?? 0) < MAX_LEASES) return takeClaim(pool, claim);
  // The lease asks again by itself.
  const cause = {
    reason: 'PoolFull',
    message: `${ref} has ${MAX_LEASES} leases, which is all that it takes.`,
  } as const;
  void CancellationScope.nonCancellable(() => tell(pool, claim, { is: 'waiting', cause, turnedAway: true }));
}

export function takeClaim(pool: PoolContext, claim: LeaseClaim): void {
  const { data, retries } = pool;
  // An outdated member is replaced at its release, unless the pool could not build the replacement.
  const canBuild = retries.failedAttempts === 0 && !retries.failedCall;
  applyClaim(data, claim, (member) => pool.policy.reuse && !(canBuild && isOutdatedNow(pool, member)));
  noteChange(data);
}

async function serveLeases(pool: PoolContext): Promise<never> {
  const { data, intent } = pool;
  const viewOfPool = (): string =>
    [
      data.discovered,
      intent.paused,
      intent.ending,
      intent.revision,
      pool.shownProblem?.reason,
      pool.shownProblem?.fault,
    ].join();
  let seen: string | undefined;
  for (;;) {
    await condition(() => data.leases !== undefined && (data.deskIsDue === true || seen !== viewOfPool()));
    [data.deskIsDue, seen] = [false, viewOfPool()];
    const demand = assignIdleMembers(pool);
    const [orders, notices] = [queuedHolderOrders(data), dueNotices(pool, demand)];
    if (Math.max(orders.length, notices.length) > SIGNALS_AT_ONCE) data.deskIsDue = true;
    await Promise.all([
      ...orders.slice(0, SIGNALS_AT_ONCE).map(({ slot, order }) => sendHolderOrder(pool, slot, order)),
      ...notices.slice(0, SIGNALS_AT_ONCE).map((notice) => sendNotice(pool, notice)),
    ]);
  }
}

function assignIdleMembers({ data, spec, intent }: PoolContext): Demand | undefined {
  if (!data.discovered || intent.paused || intent.ending) return undefined;
  returnFoundMembers(data);
  const { demand } = standingOf(spec, data, Date.now());
  for (const { lease, idle, missing } of demand?.places ?? []) {
    if (idle.length < missing) continue;
    for (const { slot } of idle) assignMember(data, lease, slot);
    data.passIsDue = true;
  }
  return demand;
}

async function sendHolderOrder({ data, spec }: PoolContext, slot: number, order: HolderOrder): Promise<void> {
  const member = data.members[slot];
  const isOpen = await signalIfOpen(memberRef(spec.name, slot), holderOrderSignal, order);
  if (!member || member.ticket !== ticketOf(order)) return;
  if (isOpen) return void (member.holderOrderIsQueued = undefined);
  member.state = 'unconfirmed';
  assign(data, { checkMembersAtMs: 0, passIsDue: true });
}

async function sendNotice(pool: PoolContext, { lease, news }: DueNotice): Promise<void> {
  const { data, progress } = pool;
  const isOpen = await tell(pool, lease, news);
  if (news.is === 'revoked') {
    endLease(data, lease.uid, () => true);
    progress.addEvent(`Ended ${leaseRef(lease.name)}.`);
    return noteChange(data);
  }
  if (!isOpen) return void (lease.inDoubt = true);
  lease.told = keyOf(news);
  if (news.is !== 'granted' || lease.granted) return;
  const names = news.grant.machines.map(({ name }) => name);
  const granted = names.flatMap((name) => parseMemberName(name)?.slot ?? []);
  assign(lease, { granted, confirmed: undefined, told: keyOf({ is: 'holding' }) });
  progress.addEvent(`Leased ${names.length > 1 ? `${names.length} members` : names[0]} to ${leaseRef(lease.name)}.`);
  data.deskIsDue = true;
}

function tell({ spec }: PoolContext, { name, uid }: PoolLease, news: LeaseNews): Promise<boolean> {
  return signalIfOpen(leaseRef(name), leaseNoticeSignal, { ...news, uid, pool: spec.name });
}

/** A lease that was terminated is started again. A lease of which nothing is known any more has ended. */
async function lookUpDoubtfulLeases(pool: PoolContext): Promise<never> {
  const { data } = pool;
  for (;;) {
    await condition(() => data.leases?.some(({ inDoubt }) => inDoubt) === true);
    const doubtful = (data.leases ?? []).filter(({ inDoubt }) => inDoubt).slice(0, LOOKUPS_AT_ONCE);
    const leases = doubtful.map(({ confirmed, told, inDoubt, grantedBefore, ...lease }) => lease);
    const claims = await retryUntilDone(
      () => activities('Look up leases').checkLeases({ pool: pool.spec.name, leases }),
      () => sleep(LOOK_AGAIN_MS, { summary: 'Look up leases again' }),
    );
    // A lease that has spoken meanwhile is no longer in doubt, and its own word is the newer.
    for (const { uid } of leases.filter((lease) => findLease(data, lease.uid)?.inDoubt)) {
      const claim = claims.find((each) => each.uid === uid);
      if (claim) takeClaim(pool, claim);
      else endLease(data, uid, () => true);
    }
    noteChange(data);
  }
}
