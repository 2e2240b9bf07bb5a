import { join, resolve } from 'node:path';
import { startDevServer, type DevServer } from '../../dev-server/index.js';
import { StartupError, startWorker } from '../../workers/index.js';
import { lockDataDir, defaultDataDir } from '../service/data-dir.js';
import type { DevFlags } from '../service/flags.js';
import { runService } from '../service/lifetime.js';
import { serveDashboard } from '../service/local-dashboard.js';
import { exportLine, onLocalTemporal, startSimulatedCloud } from '../service/local-stack.js';
import { formatLogLine } from '../service/readable-log.js';

/** Long enough to watch, short enough not to wait for. */
const SIMULATED_BOOT_MS = 2000;

export function dev(flags: DevFlags): Promise<never> {
  const { simulate = false, dataDir, port, uiPort, dashboardPort, ...workerFlags } = flags;
  return runService(async ({ interrupted, defer }) => {
    const folder = resolve(dataDir ?? defaultDataDir(simulate));
    defer(await lockDataDir(folder));

    const temporal = await startDevServer({
      port,
      uiPort: uiPort ?? (port + 1000 <= 65_535 ? port + 1000 : undefined),
      databaseFile: join(folder, 'temporal.db'),
      onProgress: console.error,
    });
    defer(() => temporal.stop());
    const dashboardUrl = await serveDashboard(temporal, dashboardPort, defer);

    const stateFile = join(folder, 'simulator.json');
    const cloud = simulate ? await startSimulatedCloud(folder, { stateFile, bootMs: SIMULATED_BOOT_MS }) : undefined;
    if (cloud) defer(() => cloud.simulator.close());

    const worker = await startWorker({
      ...workerFlags,
      env: onLocalTemporal(cloud?.env ?? process.env, temporal.address, folder),
      logTo: { write: (line) => process.stderr.write(process.stderr.isTTY ? formatLogLine(line) : line) },
    });
    console.log(banner(temporal, dashboardUrl, folder, simulate));

    const temporalDied = temporal.ended.then((output) => {
      throw new StartupError(`Temporal ended. Run "muster dev" again to carry on.\n${output}`.trim());
    });
    await Promise.race([interrupted, worker.done, temporalDied]);
    await worker.stop();
  });
}

function banner(temporal: DevServer, dashboardUrl: string, folder: string, simulate: boolean): string {
  const clouds = simulate
    ? 'sim, and sim-admin for Ironic (image lab-image, flavor tiny, network lab-net)'
    : 'those in your clouds.yaml';
  return [
    'Muster is running. Ctrl-C stops it, and the next run carries on from there.',
    `  Dashboard ${dashboardUrl}`,
    `  Temporal  ${temporal.address}`,
    `  UI        ${temporal.uiUrl}`,
    `  Clouds    ${clouds}`,
    `  State     ${folder}`,
    'In another terminal:',
    `  ${exportLine(temporal.address)}`,
    `  muster doctor ${simulate ? 'sim' : 'CLOUD'}`,
    '  muster apply -f FILE',
  ].join('\n');
}
