import { readFileSync } from 'node:fs';
import { freePort, LOOPBACK } from '../../common/ports.js';
import { eventually } from '../../test/support/eventually.js';
import { closeFixtures } from '../../test/support/muster-hooks.js';
import type { TestMuster } from '../../test/support/muster.js';
import { PATIENCE, pool, rounded, startBench } from './setup.js';

const BOOT_MS = 1000;
/** Linux reports CPU time in hundredths of a second. */
const TICK_MS = 10;
const REF = 'pool/bench';

function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

function peakMemoryMb(pid: number): number {
  return Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024);
}

async function costOf(t: TestMuster, replicas: number, work: () => Promise<unknown>) {
  const [worker, temporal] = [t.worker.pid ?? 0, t.temporalPid];
  t.cloud.proxy.resetLog();
  const before = { worker: cpuMs(worker), temporal: cpuMs(temporal), at: performance.now() };
  await work();
  const workerMsEach = rounded((cpuMs(worker) - before.worker) / replicas);
  const temporalMsEach = rounded((cpuMs(temporal) - before.temporal) / replicas);
  return {
    seconds: rounded((performance.now() - before.at) / 1000),
    workerMsEach,
    temporalMsEach,
    msEach: rounded(workerMsEach + temporalMsEach),
    requests: t.cloud.proxy.count(),
    workerPeakMb: peakMemoryMb(worker),
  };
}

/** An audit begins with the first page of a list, so the requests between two of those are one audit's. */
async function countAuditRequests({ cloud: { proxy } }: TestMuster): Promise<number> {
  proxy.resetLog();
  const starts = (): number[] =>
    proxy.log.flatMap(({ path, query }, index) => (path === '/servers/detail' && !query.marker ? [index] : []));
  await eventually(() => starts().length >= 2, PATIENCE);
  const [first = 0, second = 0] = starts();
  return second - first;
}

/** The SDK repeats a refused call without a word, so only Temporal's own metrics show it. */
async function countVisibilityCalls(metricsPort: number): Promise<{ made: number; refused: number }> {
  const lines = (await (await fetch(`http://${LOOPBACK}:${metricsPort}/metrics`)).text()).split('\n');
  const sum = (metric: string): number =>
    lines
      .filter((line) => line.startsWith(`${metric}{`) && /operation="(List|Count)WorkflowExecutions"/.test(line))
      .reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
  const made = sum('service_requests');
  if (made === 0) throw new Error("Temporal's metrics show no list at all, so they cannot show a refusal either");
  return { made, refused: sum('service_errors_resource_exhausted') };
}

export async function upAndDown(replicas: number, { maxInFlight = 100, countsAudit = false } = {}) {
  const temporalMetricsPort = await freePort();
  const t = await startBench({ bootMs: BOOT_MS, temporalMetricsPort });
  const up = await costOf(t, replicas, async () => {
    await t.muster.apply({ ...pool(replicas), policy: { maxInFlight } });
    await t.muster.wait(REF, PATIENCE);
  });
  const [held, creates] = [(await t.cloud.servers()).length, t.cloud.proxy.creates().length];
  if (held !== replicas || creates !== replicas)
    throw new Error(`The cloud holds ${held} servers after ${creates} creates, not ${replicas}`);
  console.error(`${replicas} up: ${JSON.stringify(up)}`);

  const requestsPerAudit = countsAudit ? await countAuditRequests(t) : undefined;
  const down = await costOf(t, replicas, async () => {
    await t.muster.delete(REF);
    await t.muster.wait(REF, { for: 'deleted', ...PATIENCE });
  });
  await t.cloud.assertEmpty();
  const visibilityCalls = await countVisibilityCalls(temporalMetricsPort);
  await closeFixtures();
  return { up, down, requestsPerAudit, visibilityCalls };
}

/** What a server costs with default settings. */
export function scale(): Promise<object> {
  return upAndDown(2000, { countsAudit: true });
}

/** Whether the cost of a server grows with the size of its pool. */
export async function largePool(): Promise<object> {
  const small = await upAndDown(1000, { maxInFlight: 1000 });
  const large = await upAndDown(10_000, { maxInFlight: 1000, countsAudit: true });
  const ratio = (way: 'up' | 'down'): number => rounded(large[way].msEach / small[way].msEach, 2);
  return { 1000: small, 10_000: large, cpuRatio: { up: ratio('up'), down: ratio('down') } };
}
