import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Scaling, ScalingPoolSpec } from '../../client/index.js';
import type { TestMuster } from '../../test/support/muster.js';
import { listRuns } from '../../test/support/temporal-runs.js';
import { PATIENCE, rounded, startBench, TEMPLATE } from './setup.js';

const BOOT_MS = 3000;
const ROUNDS = { spare: 41, fromZero: 9 };
const QUEUE = { waiting: 1000, total: 5000, max: 50 };
const ARRIVAL_MS = 50;
const HOLD_MS = 100;

const pool = (name: string, scaling: Scaling, reuse = false): ScalingPoolSpec => ({
  kind: 'Pool',
  name,
  cloud: 'test',
  scaling,
  server: TEMPLATE,
  policy: { reuse },
});

function spread(values: number[]): object {
  const sorted = values.toSorted((a, b) => a - b).map(Math.round);
  return { least: sorted[0], median: sorted[Math.floor(sorted.length / 2)], most: sorted.at(-1) };
}

/** From the call of `muster.lease` to its return, each time on a pool that has come to rest. */
export async function leaseLatency(): Promise<object> {
  const t = await startBench({ bootMs: BOOT_MS });
  const measure = async (name: string, spare: number, rounds: number): Promise<number[]> => {
    await t.muster.apply(pool(name, { max: 4, spare }));
    const tookMs: number[] = [];
    for (let round = 0; round < rounds; round++) {
      await t.until(
        `pool/${name}`,
        ({ phase, replicas }) => phase === 'Ready' && replicas?.ready === spare && !replicas.leased,
      );
      const began = performance.now();
      const { ref } = await t.muster.lease(`${name}-${round}`, { pool: name });
      tookMs.push(performance.now() - began);
      await t.muster.release(ref);
      await t.muster.wait(ref, { for: 'deleted' });
    }
    return tookMs;
  };
  const spareMs = spread(await measure('warm', 1, ROUNDS.spare));
  const fromZeroLessBootMs = spread((await measure('cold', 0, ROUNDS.fromZero)).map((ms) => ms - BOOT_MS));
  return { spareMs, fromZeroLessBootMs };
}

/**
 * 1,000 leases wait on a paused pool, which is then resumed. Then 50 callers take leases until 5,000 have been served.
 * Each holder releases at once, and every tenth discards its machine, so that members come and go too.
 */
export async function leaseQueue(): Promise<object> {
  const t = await startBench({ bootMs: 300 });
  await t.muster.apply(pool('bench', { max: QUEUE.max }, true));
  await t.until('pool/bench', 'Ready');
  await t.muster.pause('pool/bench');

  const held = new Set<string>();
  const counts = { served: 0, shared: 0 };
  const hold = async (index: number): Promise<void> => {
    const { ref, machines } = await t.muster.lease(`job-${index}`, { pool: 'bench' });
    const id = machines[0]?.serverId ?? '';
    if (held.has(id)) counts.shared++;
    held.add(id);
    await sleep(HOLD_MS);
    held.delete(id);
    await t.muster.release(ref, { discard: index % 10 === 0 });
    if (++counts.served % 500 === 0) console.log(counts, `${seconds()} s`);
  };
  let began = performance.now();
  const seconds = (): number => rounded((performance.now() - began) / 1000, 0);
  const indexes = Array.from({ length: QUEUE.total }, (_, index) => index);

  const first = Promise.all(
    indexes.slice(0, QUEUE.waiting).map((index) => sleep(index * ARRIVAL_MS).then(() => hold(index))),
  );
  await Promise.race([first, t.until('pool/bench', ({ waitingLeases }) => waitingLeases === QUEUE.waiting, PATIENCE)]);
  began = performance.now();
  await t.muster.resume('pool/bench');
  await first;
  const secondsForFirst1000 = seconds();
  await pLimit(QUEUE.max).map(indexes.slice(QUEUE.waiting), hold);
  return { ...counts, secondsForFirst1000, secondsForAll: seconds(), ...(await measureRuns(t)) };
}

/** A run's input is all the state that the pool carries. */
async function measureRuns(t: TestMuster): Promise<object> {
  const runs = (await listRuns(t.temporal, "WorkflowId = 'pool/bench'")).sort((a, b) => +a.startTime - +b.startTime);
  const stateKb: number[] = [];
  for (const { workflowId, runId } of runs) {
    const request = { namespace: t.namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
    const { history } = await t.temporal.workflowService.getWorkflowExecutionHistory(request);
    const payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
    stateKb.push(rounded(payloads.reduce((sum, { data }) => sum + (data?.length ?? 0), 0) / 1000, 0));
  }
  return {
    runs: runs.length,
    mostEventsInRun: Math.max(...runs.map(({ historyLength }) => historyLength)),
    mostStateKb: Math.max(...stateKb),
    stateKbByFifth: [1, 2, 3, 4, 5].map((fifth) => stateKb[Math.ceil((stateKb.length * fifth) / 5) - 1]),
  };
}
