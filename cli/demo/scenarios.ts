import { setTimeout as sleep } from 'node:timers/promises';
import type { PoolSpec, ServerSpec } from '../../client/index.js';
import { printHeading, printIntervention, statusPrinter } from './output.js';
import type { DemoStack } from './stack.js';

/** These waits take minutes by default; shortened so that there is something to watch. */
export const policy = { backoff: { initial: '2s', max: '3s' }, settle: '3s' };

const SERVER: ServerSpec = {
  kind: 'Server',
  name: 'web',
  cloud: 'sim',
  server: {
    image: 'web-image',
    flavor: 'small',
    networks: ['lab-net'],
    register: { ironic: { cloud: 'sim-admin', driver: 'fake-hardware' } },
  },
  policy,
};

const POOL = {
  kind: 'Pool',
  name: 'ci',
  cloud: 'sim',
  replicas: 12,
  server: { image: 'lab-image', flavor: 'tiny', networks: ['lab-net'] },
  policy: { ...policy, maxInFlight: 4 },
} satisfies PoolSpec;

/** Only so that a broken demo ends. */
export const TIMEOUT_MS = 180_000;

export interface ExpectedCount {
  label: string;
  value: number;
  expected: number;
}

export async function serverMeetsFaults({ muster, simulator }: DemoStack): Promise<ExpectedCount[]> {
  printHeading('2. A server whose image is missing, and whose first build fails');
  simulator.failNextBuilds(1);
  const print = statusPrinter();
  let isUploaded = false;

  await muster.apply(SERVER);
  await muster.wait('server/web', {
    timeoutMs: TIMEOUT_MS,
    onProgress(status) {
      print(status);
      if (isUploaded || status.problem?.reason !== 'ImageNotFound') return;
      isUploaded = true;
      simulator.addImage(SERVER.server.image);
      printIntervention('Someone uploads the image. Nobody tells Muster.');
    },
  });

  const { servers, nodes } = simulator.stats();
  return [
    { label: 'servers in the cloud', value: servers, expected: 1 },
    { label: 'nodes in Ironic', value: nodes, expected: 1 },
  ];
}

export async function poolLosesItsWorker(stack: DemoStack): Promise<ExpectedCount[]> {
  printHeading(`3. A pool of ${POOL.replicas} whose worker is killed halfway`);
  const { muster, simulator } = stack;
  const before = simulator.stats().serversCreated;
  const created = () => simulator.stats().serversCreated - before;

  await muster.apply(POOL);
  const ready = muster.wait('pool/ci', { timeoutMs: TIMEOUT_MS, onProgress: statusPrinter() });
  await Promise.race([ready, until(() => created() >= POOL.replicas / 2)]);
  await stack.worker.kill();
  printIntervention(`kill -9 ${stack.worker.pid}, with ${created()} servers created so far.`);
  await stack.startWorker();
  printIntervention('A new worker starts. It takes over once Temporal has given up on the old one.');
  await ready;

  return [
    { label: 'servers wanted', value: POOL.replicas, expected: POOL.replicas },
    { label: 'servers created', value: created(), expected: POOL.replicas },
    { label: 'cores still reserved', value: (await muster.quota('sim')).cores.reserved, expected: 0 },
  ];
}

export async function until(condition: () => boolean): Promise<void> {
  while (!condition()) await sleep(100, undefined, { ref: false });
}
