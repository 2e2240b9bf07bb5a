import type { Client } from '@temporalio/client';
import type { MetricMeter } from '@temporalio/common';
import pLimit from 'p-limit';
import { statusQuery } from '../protocol/messages.js';
import { quoted } from '../protocol/search-attributes.js';
import { WORKFLOWS } from '../protocol/workflows.js';

/** Inside the time that a scrape has for Temporal. */
const QUERIES_TIMEOUT_MS = 3000;

/**
 * Gives a function that asks each pool for its counts. A gauge that the pool's workflow set would stay behind, out of date,
 * on every worker that had once run the pool.
 */
export function poolGauges(meter: MetricMeter): (client: Client) => Promise<void> {
  const gauge = (name: string, description: string) => meter.createGauge(name, 'float', undefined, description);
  const leased = gauge('muster_pool_leased', 'Members that leases hold');
  const idle = gauge('muster_pool_idle', 'Ready members that the next lease could have');
  const waiting = gauge('muster_pool_waiting_leases', 'Leases that wait for machines');
  const set = (pool: string, counts: { leased?: number; idle?: number; waiting?: number }): void => {
    leased.set(counts.leased ?? 0, { pool });
    idle.set(counts.idle ?? 0, { pool });
    waiting.set(counts.waiting ?? 0, { pool });
  };
  const reported = new Map<string, string>();

  return async (client) => {
    const open = new Set<string>();
    const query = `WorkflowType = ${quoted(WORKFLOWS.Pool.type)} AND ExecutionStatus = 'Running'`;
    for await (const { workflowId } of client.workflow.list({ query })) open.add(workflowId);
    // A series cannot be withdrawn, so that of a deleted pool goes to zero.
    for (const [ref, pool] of reported) if (!open.has(ref) && reported.delete(ref)) set(pool, {});

    const deadline = Date.now() + QUERIES_TIMEOUT_MS;
    await pLimit(10).map(open, async (ref) => {
      // A pool that is too busy to answer keeps its last counts.
      const status = await client
        .withDeadline(deadline, () => client.workflow.getHandle(ref).query(statusQuery))
        .catch(() => undefined);
      if (!status) return;
      reported.set(ref, status.name);
      set(status.name, { leased: status.replicas?.leased, idle: status.replicas?.idle, waiting: status.waitingLeases });
    });
  };
}
