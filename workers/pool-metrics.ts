import type { Client } from '@temporalio/client';
import type { MetricMeter } from '@temporalio/common';
import pLimit from 'p-limit';
import { poolRef } from '../model/ref.js';
import { statusQuery } from '../protocol/messages.js';
import { quoted } from '../protocol/search-attributes.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { EndingGauge } from './ending-gauge.js';

const MEMBER_COUNTS = [
  'wanted',
  'ready',
  'building',
  'waiting',
  'degraded',
  'deleting',
  'outdated',
  'drifted',
] as const;

/** Inside the time that a scrape has for Temporal. */
const QUERIES_TIMEOUT_MS = 3000;

/**
 * Gives a function that asks each pool for its counts. A gauge that the pool's workflow set would stay behind, out of date,
 * on every worker that had once run the pool.
 */
export function poolGauges(meter: MetricMeter): (client: Client) => Promise<void> {
  const gauge = (name: string, description: string) =>
    new EndingGauge<{ pool: string; state?: string }>(meter, name, description);
  const members = gauge(
    'muster_pool_members',
    "A pool's members by state, and how many are wanted, outdated and drifted",
  );
  const leased = gauge('muster_pool_leased', 'Members that leases hold');
  const idle = gauge('muster_pool_idle', 'Ready members that the next lease could have');
  const waiting = gauge('muster_pool_waiting_leases', 'Leases that wait for machines');

  return async (client) => {
    const open = new Set<string>();
    const query = `WorkflowType = ${quoted(WORKFLOWS.Pool.type)} AND ExecutionStatus = 'Running'`;
    for await (const { workflowId } of client.workflow.list({ query })) open.add(workflowId);
    for (const each of [members, leased, idle, waiting]) each.end(({ pool }) => !open.has(poolRef(pool)));

    const deadline = Date.now() + QUERIES_TIMEOUT_MS;
    await pLimit(10).map(open, async (ref) => {
      // A pool that is too busy to answer keeps its last counts.
      const status = await client
        .withDeadline(deadline, () => client.workflow.getHandle(ref).query(statusQuery))
        .catch(() => undefined);
      if (!status?.replicas) return;
      const { name: pool, replicas, waitingLeases = 0 } = status;
      for (const state of MEMBER_COUNTS) members.set(replicas[state] ?? 0, { pool, state });
      leased.set(replicas.leased ?? 0, { pool });
      idle.set(replicas.idle ?? 0, { pool });
      waiting.set(waitingLeases, { pool });
    });
  };
}
