import {
  allHandlersFinished,
  CancellationScope,
  condition,
  makeContinueAsNewFunc,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { objectionToTerms, objectionToTtl, type LeaseTerms } from '../../model/lease.js';
import { leaseRef, poolRef } from '../../model/ref.js';
import type { LeaseStatus } from '../../model/status.js';
import { nudgeSignal } from '../../protocol/audit.js';
import type { LeaseStart } from '../../protocol/lease-start.js';
import { fingerprint } from '../../protocol/fingerprint.js';
import * as messages from '../../protocol/lease.js';
import { deleteSignal, leaseExplainQuery, leaseStatusQuery, refreshSignal } from '../../protocol/messages.js';
import { localThenRegular } from '../runtime/activities.js';
import { refusal } from '../runtime/check-spec.js';
import { publish } from '../runtime/display.js';
import { historyIsLong, STATE_VERSION } from '../runtime/history.js';
import { retryUntilDone } from '../runtime/retry-until-done.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';
import { Lease } from './lease.js';

/** A pool tells its leases of every change. Asking again only matters if the pool was terminated, or had no room to queue. */
const ASK_AGAIN_MS = { queued: 10 * 60_000, unqueued: 2 * 60_000 };
const LOOK_AGAIN_MS = 2000;

/**
 * A holder's handle on its machines. The pool decides who has which member; this workflow asks the pools in order of
 * preference, keeps the time to live, and tells the pool when the lease is over.
 */
export async function holdLease(terms: LeaseTerms, start: LeaseStart = {}): Promise<LeaseStatus> {
  const objection = objectionToTerms(terms);
  if (objection) throw refusal(objection);
  if (workflowInfo().workflowId !== leaseRef(terms.name))
    throw refusal(`The workflow id must be ${leaseRef(terms.name)}.`);

  const lease = new Lease(terms, start);
  const requests = listen(lease);
  // Cancelling means releasing. Everything runs shielded, so that the pool always hears of it.
  await CancellationScope.nonCancellable(async () => {
    // A typo in a later pool would otherwise show only on the day that the pool is needed.
    if (terms.pools.length > 1 && !start.record?.uid) await refuseUnknownPools(lease);
    const tellHolder = holderTeller(lease);
    for (;;) {
      lease.expireIfOverdue();
      lease.askNextPoolIfStalled();
      const { revision } = lease;
      publish(lease.status, { lease: lease.record });
      await Promise.all([sendClaims(lease), tellHolder()]);
      if (lease.revision !== revision) continue;
      if (lease.record.ended) break;
      if (requests.newRun || historyIsLong()) await continueAsNew(lease);
      await waitForChange(lease, () => lease.revision !== revision || requests.newRun);
    }
    await condition(allHandlersFinished);
  });
  if (requests.cancellation) throw requests.cancellation;
  return lease.status;
}

function listen(lease: Lease): { newRun: boolean; cancellation?: Error } {
  const requests: ReturnType<typeof listen> = { newRun: false };
  CancellationScope.current().cancelRequested.catch((error: Error) => {
    requests.cancellation = error;
    // Temporal cancels the lease of a user's workflow that was terminated. That holder has not cleaned up.
    lease.release({ discard: lease.record.holder !== undefined });
  });
  setHandler(messages.leaseNoticeSignal, (notice) => lease.hear(notice), { description: 'From a pool' });
  setHandler(messages.renewUpdate, (request?: messages.RenewRequest) => lease.renew(request ?? undefined), {
    description: 'Start the time to live again: {ttlMs?}',
    validator(request?: messages.RenewRequest) {
      const objection = request?.ttlMs === undefined ? undefined : objectionToTtl(request.ttlMs);
      if (objection) throw refusal(objection);
    },
  });
  setHandler(messages.keepAliveSignal, (request) => void lease.renew({ ...request, ttlMs: undefined }), {
    description: 'The same as renew, with no answer',
  });
  setHandler(messages.releaseSignal, (request) => lease.release(request ?? undefined), {
    description: 'Give the machines back: {discard?}',
  });
  setHandler(deleteSignal, () => lease.release(), { description: 'The same as release' });
  setHandler(nudgeSignal, () => lease.doubtHolder(), { description: 'From audit: see whether the holder has ended' });
  setHandler(refreshSignal, () => void (requests.newRun = true), {
    description: 'Go on in a new run, with the same state',
  });
  setHandler(leaseStatusQuery, () => lease.status, { description: 'Its phase, machines and expiry' });
  setHandler(leaseExplainQuery, () => ({ status: lease.status, story: lease.story }), {
    description: 'Its status, with its story',
  });
  return requests;
}

async function sendClaims(lease: Lease): Promise<void> {
  const pools = [...lease.unsent];
  lease.unsent.clear();
  const sends = pools.map(async (pool) => {
    const claim = messages.claimOn(pool, lease.record);
    const isOpen = await signalIfOpen(poolRef(pool), messages.leaseClaimSignal, claim);
    // A pool that is applied again reads its leases from their memos, so only a waiting lease cares.
    if (!isOpen && !claim.over && lease.isWaiting) await explainClosedPool(lease, pool);
  });
  await Promise.all(sends);
}

async function explainClosedPool(lease: Lease, pool: string): Promise<void> {
  const [state] = await findPools([pool]);
  const from = { pool, uid: lease.record.uid };
  if (state === 'absent') return lease.hear({ ...from, is: 'refused', why: unknownPool(pool) });
  // The pool has been applied just now, and may have listed its leases before this one.
  if (state === 'open') lease.unsent.add(pool);
  const message = `The workflow of ${poolRef(pool)} was terminated.`;
  const cause = { reason: 'PoolUnavailable', message, remedy: 'Apply its spec again.' } as const;
  lease.hear({ ...from, is: 'waiting', cause: state === 'open' ? undefined : cause });
}

async function refuseUnknownPools(lease: Lease): Promise<void> {
  const { pools } = lease.record.terms;
  const states = await findPools(pools);
  const unknown = pools.filter((_, index) => states[index] === 'absent');
  if (unknown.length > 0) lease.endAsRefused(unknown.map(unknownPool).join(' '));
}

function unknownPool(pool: string): string {
  return `There is no ${poolRef(pool)}; muster get pools lists what there is.`;
}

function findPools(pools: string[]): Promise<('open' | 'terminated' | 'absent')[]> {
  return retryUntilDone(
    () => localThenRegular('Look up the pools', (activities) => activities.findPools(pools)),
    () => sleep(LOOK_AGAIN_MS, { summary: 'Look up the pools again' }),
  );
}

/** Gives a function that signals a user's workflow if its lease has changed in phase, problem or addresses, or was nudged. */
function holderTeller(lease: Lease): () => Promise<void> {
  let told: string | undefined;
  return async () => {
    const { status, record } = lease;
    const key = fingerprint([status.phase, status.problem?.reason, status.machines, lease.doubtsOfHolder]);
    if (record.holder === undefined || key === told || status.phase === 'Waiting') return;
    told = key;
    const isOpen = await signalIfOpen(record.holder, messages.leaseChangedSignal, status);
    // A lease that was started again is no longer its holder's child, so nothing else would end it.
    if (!isOpen) lease.release({ discard: true });
  };
}

async function waitForChange(lease: Lease, hasChanged: () => boolean): Promise<void> {
  const { expiresAtMs = Infinity, askedAtMs = 0, asked, queued } = lease.record;
  const everyMs = queued && !lease.isTurnedAway ? ASK_AGAIN_MS.queued : ASK_AGAIN_MS.unqueued;
  // By the clock, so that renewals do not put it off.
  const askAgainAtMs = Date.now() + everyMs - ((Date.now() - askedAtMs) % everyMs);
  const asksAgain = lease.isWaiting && askAgainAtMs < expiresAtMs;
  const untilMs = asksAgain ? askAgainAtMs : expiresAtMs;
  if (untilMs === Infinity) return condition(hasChanged);
  const summary = asksAgain ? 'Ask the pools again' : 'Expire unless renewed';
  const changed = await condition(hasChanged, Math.max(1, untilMs - Date.now()), { summary });
  if (!changed && asksAgain) for (const pool of asked) lease.unsent.add(pool);
}

function continueAsNew({ record, story }: Lease): Promise<never> {
  const carried = { version: STATE_VERSION, story };
  return makeContinueAsNewFunc<typeof holdLease>({ memo: { lease: record } })(record.terms, { record, carried });
}
