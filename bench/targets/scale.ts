import { readFileSync } from 'node:fs';
import { eventually } from '../../test/support/eventually.js';
import { closeFixtures } from '../../test/support/muster-hooks.js';
import { PATIENCE, pool, rounded, startBench } from './setup.js';

const BOOT_MS = 1000;
/** Linux reports CPU time in hundredths of a second. */
const TICK_MS = 10;

function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

function peakMemoryMb(pid: number): number {
  return Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024);
}

async function ramp(replicas: number, countAudit: boolean) {
  const t = await startBench({ bootMs: BOOT_MS });
  const [worker, temporal] = [t.worker.pid ?? 0, t.temporalPid];
  const before = { worker: cpuMs(worker), temporal: cpuMs(temporal), at: performance.now() };
  await t.muster.apply(pool(replicas));
  await t.muster.wait('pool/bench', PATIENCE);
  const figures = {
    seconds: rounded((performance.now() - before.at) / 1000),
    workerMsEach: rounded((cpuMs(worker) - before.worker) / replicas),
    temporalMsEach: rounded((cpuMs(temporal) - before.temporal) / replicas),
    requests: t.cloud.proxy.count(),
  };
  const held = (await t.cloud.servers()).length;
  if (held !== replicas) throw new Error(`The cloud holds ${held} servers, not ${replicas}`);

  let requestsPerAudit: number | undefined;
  if (countAudit) {
    // An audit begins with the first page of a list, so the requests between two of those are one audit's.
    t.cloud.proxy.resetLog();
    const starts = (): number[] =>
      t.cloud.proxy.log.flatMap(({ path, query }, index) =>
        path === '/servers/detail' && !query.marker ? [index] : [],
      );
    await eventually(() => starts().length >= 2, PATIENCE);
    const [first = 0, second = 0] = starts();
    requestsPerAudit = second - first;
  }
  const workerPeakMb = peakMemoryMb(worker);
  await closeFixtures();
  return { ...figures, workerPeakMb, requestsPerAudit };
}

/** Whether the cost of a server grows with the size of its pool. */
export async function scale(): Promise<object> {
  const small = await ramp(200, false);
  console.log(200, small);
  const large = await ramp(2000, true);
  const cost = ({ workerMsEach, temporalMsEach }: typeof small): number => workerMsEach + temporalMsEach;
  return { 200: small, 2000: large, cpuRatio: rounded(cost(large) / cost(small), 2) };
}
