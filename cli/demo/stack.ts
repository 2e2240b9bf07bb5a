import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { Muster } from '../../client/muster.js';
import { freePort } from '../../common/ports.js';
import { openConnection } from '../../common/temporal-connection.js';
import { startDevServer, type DevServer } from '../../dev-server/index.js';
import type { Simulator } from '../../simulator/index.js';
import type { DemoFlags } from '../service/flags.js';
import type { Lifetime } from '../service/lifetime.js';
import { serveDashboard } from '../service/local-dashboard.js';
import { onLocalTemporal, startSimulatedCloud } from '../service/local-stack.js';
import { spawnWorker, type WorkerProcess } from './worker-process.js';

const BOOT_MS = 1500;

/** The servers and processes that the demo runs on. All are thrown away afterwards. */
export interface DemoStack {
  muster: Muster;
  simulator: Simulator;
  temporal: DevServer;
  dashboardUrl: string;
  /** The one that started last. */
  readonly worker: WorkerProcess;
  logFile: string;
  startWorker(): Promise<WorkerProcess>;
}

export async function startDemoStack(flags: DemoFlags, defer: Lifetime['defer']): Promise<DemoStack> {
  const folder = await mkdtemp(join(tmpdir(), 'muster-demo-'));
  defer(() => rm(folder, { recursive: true, force: true }));

  const temporal = await startDevServer({
    port: flags.port ?? (await freePort(7233)),
    uiPort: flags.uiPort ?? (await freePort(8233)),
    onProgress: console.error,
  });
  defer(() => temporal.stop('SIGKILL'));
  const dashboardUrl = await serveDashboard(temporal, flags.dashboardPort, defer);

  const { simulator, env } = await startSimulatedCloud(folder, { bootMs: BOOT_MS });
  defer(() => simulator.close());

  const logFile = join(folder, 'worker.log');
  const spawn = async (): Promise<WorkerProcess> => {
    const spawned = await spawnWorker(onLocalTemporal(env, temporal.address, folder), logFile);
    defer(() => spawned.kill());
    return spawned;
  };
  const worker = await spawn();

  // Not Muster.connect, which would take up the TLS settings of the user's own Temporal.
  const connection = openConnection({ address: temporal.address });
  const muster = new Muster(new Client({ connection }));
  defer(() => muster.close().then(() => connection.close()));
  const stack = {
    muster,
    simulator,
    temporal,
    dashboardUrl,
    worker,
    logFile,
    startWorker: async (): Promise<WorkerProcess> => (stack.worker = await spawn()),
  };
  return stack;
}
