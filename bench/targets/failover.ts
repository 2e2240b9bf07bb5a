import { tsToMs } from '@temporalio/common';
import { eventually } from '../../test/support/eventually.js';
import { closeFixtures } from '../../test/support/muster-hooks.js';
import type { TestMuster } from '../../test/support/muster.js';
import { listRuns } from '../../test/support/temporal-runs.js';
import { PATIENCE, pool, rounded, startBench } from './setup.js';

const REPLICAS = 60;
const RUNS = 3;
/** Long enough for every timeout that the kill set off to have passed. */
const WINDOW_MS = 40_000;

/** The longest that any member stood still between two steps, in the time after the kill. */
async function longestStallMs(t: TestMuster, killedAtMs: number): Promise<number> {
  let longest = 0;
  for (const { workflowId, runId } of await listRuns(t.temporal, "WorkflowType = 'provisionServer'")) {
    const { events } = await t.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    const steps = (events ?? []).filter((event, index) => index === 0 || event.workflowTaskCompletedEventAttributes);
    const times = steps.map(({ eventTime }) => tsToMs(eventTime));
    for (const [index, time] of times.entries()) {
      const since = Math.max(times[index - 1] ?? time, killedAtMs);
      if (since < killedAtMs + WINDOW_MS) longest = Math.max(longest, time - since);
    }
  }
  return longest;
}

/** Kills one of two workers in the middle of a ramp. */
export async function failover(): Promise<object> {
  const stallSeconds: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const t = await startBench({ workers: 2, bootMs: 1000 });
    await t.muster.apply(pool(REPLICAS));
    await eventually(() => t.cloud.proxy.creates().length >= REPLICAS / 2, PATIENCE);
    const killedAtMs = Date.now();
    await t.worker.kill();
    // A create left unknown waits for `settle` by design, looking every few seconds, and is not waited for here.
    await t.until('pool/bench', ({ phase }) => phase === 'Ready' || Date.now() > killedAtMs + WINDOW_MS, PATIENCE);
    stallSeconds.push(rounded((await longestStallMs(t, killedAtMs)) / 1000));
    await closeFixtures();
  }
  return { stallSeconds };
}
