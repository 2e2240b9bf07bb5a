import { setTimeout as sleep } from 'node:timers/promises';
import type { LeaseStatus, ScalingPoolSpec } from '../../client/index.js';
import { printHeading, printIntervention, printJobEvent } from './output.js';
import { policy, TIMEOUT_MS, until, type ExpectedCount } from './scenarios.js';
import type { DemoStack } from './stack.js';

const JOBS = 10;
const JOB_MS = 1000;

const POOL = {
  kind: 'Pool',
  name: 'jobs',
  cloud: 'sim',
  scaling: { max: 4 },
  server: { image: 'runner-image', flavor: 'tiny', networks: ['lab-net'] },
  policy,
} satisfies ScalingPoolSpec;

export async function burstOfJobs(stack: DemoStack): Promise<ExpectedCount[]> {
  printHeading(`1. ${JOBS} jobs at once, on a pool at zero with a max of ${POOL.scaling.max} and no image yet`);
  const { muster, simulator } = stack;
  const before = simulator.stats();
  await muster.apply(POOL);

  let hasSeenProblem = false;
  const onProgress = ({ ref, problem }: LeaseStatus): void => {
    if (hasSeenProblem || problem?.reason !== 'ImageNotFound') return;
    hasSeenProblem = true;
    printJobEvent(ref, `waits: ${problem.message}`);
    simulator.addImage(POOL.server.image);
    printIntervention('Someone uploads the image. Nobody tells Muster.');
  };
  /** For each job, the server that it was given, if the simulator had that server when the job ended. */
  const given: string[] = [];
  const runJob = (job: number): Promise<void> =>
    muster.withLease({ name: `job-${job}`, pool: POOL.name, timeoutMs: TIMEOUT_MS, onProgress }, async (lease) => {
      for (const { name, addresses } of lease.machines)
        printJobEvent(lease.ref, `runs on ${name} at ${addresses[0]?.address}`);
      await sleep(JOB_MS);
      given.push(...lease.machines.map(({ serverId }) => serverId).filter((id) => simulator.hasServer(id)));
    });
  const jobs = Promise.all(Array.from({ length: JOBS }, (_, job) => runJob(job)));

  await Promise.race([jobs, until(() => given.length >= POOL.scaling.max)]);
  await stack.worker.kill();
  printIntervention(`kill -9 ${stack.worker.pid}, with ${given.length} jobs done.`);
  await stack.startWorker();
  printIntervention('A new worker starts.');
  await jobs;
  await Promise.all(Array.from({ length: JOBS }, (_, job) => muster.wait(`lease/job-${job}`, { for: 'deleted' })));
  for await (const { phase, replicas } of muster.watch('pool/jobs', { signal: AbortSignal.timeout(TIMEOUT_MS) })) {
    if (phase === 'Ready' && replicas?.ready === 0 && replicas.deleting === 0) break;
  }

  const after = simulator.stats();
  return [
    { label: 'jobs served', value: given.length, expected: JOBS },
    { label: 'machines built', value: after.serversCreated - before.serversCreated, expected: JOBS },
    { label: 'machines shared', value: given.length - new Set(given).size, expected: 0 },
    // What the simulator still counts against the quota, and what the ledger still holds beside that.
    {
      label: 'cores still reserved',
      value: after.coresUsed - before.coresUsed + (await muster.quota('sim')).cores.reserved,
      expected: 0,
    },
  ];
}
