// What Temporal knows of a pool's leases, and of a lease's pools.
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { leaseRef, memberName, poolRef } from '../../model/ref.js';
import { leaseStartOptions } from '../../protocol/lease-start.js';
import { claimOn, type LeaseClaim, type LeaseRecord } from '../../protocol/lease.js';
import { WORKFLOWS } from '../../protocol/workflows.js';
import type { ActivityContext } from '../context.js';
import { describeRun, type Run } from '../temporal/runs.js';

/** What a pool remembers of a lease. A count of 0 means that only a member has named the lease. */
interface KnownLease extends Pick<LeaseClaim, 'name' | 'uid' | 'count' | 'named' | 'askedAtMs' | 'ttlMs'> {
  granted?: number[];
}

/** The leases' present claims. A lease whose workflow was lost is started again, and a lease that left no trace has no claim. */
export async function checkLeases(
  { client }: ActivityContext,
  { pool, leases }: { pool: string; leases: KnownLease[] },
): Promise<LeaseClaim[]> {
  const claims = leases.map(async (known) => {
    const run = await describeRun(client, leaseRef(known.name));
    const record = run ? run.memo.lease : known.granted && recordFromPool(pool, known);
    if (record?.uid !== known.uid) return [];
    if (run?.state !== 'open' && !record.ended) await restart(client, record);
    return [claimOn(pool, record)];
  });
  return (await Promise.all(claims)).flat();
}

/** The claims on a pool among runs from Temporal's index. The index may lag, so each lease is read again. */
export async function claimsAmong(context: ActivityContext, pool: string, runs: Run[]): Promise<LeaseClaim[]> {
  const records = runs.flatMap(({ memo }) => (memo.lease?.terms.pools.includes(pool) ? memo.lease : []));
  const claims = [...new Set(records.map(({ terms }) => terms.name))].map(async (name) => {
    const run = await describeRun(context.client, leaseRef(name));
    const claim = run?.memo.lease && claimOn(pool, run.memo.lease);
    return claim && !claim.over ? [claim] : [];
  });
  return (await Promise.all(claims)).flat();
}

export function findPools({ client }: ActivityContext, pools: string[]): Promise<('open' | 'terminated' | 'absent')[]> {
  const states = pools.map(async (pool) => {
    const run = await describeRun(client, poolRef(pool));
    return !run || run.state === 'ended' ? 'absent' : run.state;
  });
  return Promise.all(states);
}

/** For a lease whose record was deleted from Temporal. Its holder gets one more time to live in which to renew it. */
function recordFromPool(pool: string, { name, uid, count, named, askedAtMs, ttlMs }: KnownLease): LeaseRecord {
  const members = named?.map((slot) => memberName(pool, slot));
  return { terms: { name, pools: [pool], count, members, ttlMs }, uid, askedAtMs, asked: [pool] };
}

async function restart(client: Client, record: LeaseRecord): Promise<void> {
  await client.workflow.start(WORKFLOWS.Lease.type, leaseStartOptions(record)).catch((error: unknown) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
}
