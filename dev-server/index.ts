import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { freePort, isPortFree, LOOPBACK } from '../common/ports.js';
import { StartupError } from '../common/startup-error.js';
import { findTemporal } from './binary.js';
import { killWithParent } from './kill-with-parent.js';

export interface DevServerOptions {
  /** Default: any free port. */
  port?: number;
  uiPort?: number;
  metricsPort?: number;
  /** Without a file, everything is kept in memory. */
  databaseFile?: string;
  dynamicConfig?: Record<string, unknown>;
  onProgress?: (text: string) => void;
}

export interface DevServer {
  address: string;
  port: number;
  uiPort: number;
  uiUrl: string;
  process: ChildProcess;
  /** Resolves with the end of the server's error output, however the server ends. */
  ended: Promise<string>;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const DYNAMIC_CONFIG = {
  // By default no timer or retry fires sooner than a second from now.
  'history.timerProcessorMaxTimeShift': '20ms',
  // A stopping worker's polls are then answered rather than cut off, which could lose a create just handed to it.
  'frontend.enableCancelWorkerPollsOnShutdown': true,
  // The creates of one cloud then never queue in front of another's.
  'matching.enableFairness': true,
  // A worker is handed the activity that its workflow task asked for, which saves a trip through the task queue.
  'system.enableActivityEagerExecution': true,
  // A pool's members all need the pool's lock to start. By default they give up after 0.5 s, and try again a second later.
  'history.cacheNonUserContextLockTimeout': '2s',
  // The development server would read the search attributes from its database at each use, some forty times for a server.
  'system.forceSearchAttributesCacheRefreshOnRead': false,
  'system.namespaceCacheRefreshInterval': '500ms',
  // One process gains nothing from more partitions.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  // The check would call temporal.io.
  'frontend.enableServerVersionCheck': false,
};
/** Nearly three times as fast as SQLite's defaults, and as safe against a crash of the process. */
const PRAGMAS = ['journal_mode=WAL', 'synchronous=NORMAL'];
const START_TIMEOUT_MS = 90_000;
const STOP_TIMEOUT_MS = 5000;

/** Temporal's development server with its UI, on 127.0.0.1. The server does not outlive this process. */
export async function startDevServer(options: DevServerOptions = {}): Promise<DevServer> {
  const port = await choosePort(options.port, '--port');
  const uiPort = await choosePort(options.uiPort, '--ui-port');
  if (port === uiPort) throw new StartupError(`Temporal and its UI cannot both use port ${port}.`);
  const binary = await findTemporal(process.env, options.onProgress ?? (() => undefined));

  // Detached, so that Ctrl-C reaches only us, and the worker can drain before Temporal goes.
  const child = spawn(binary, commandLine({ ...options, port, uiPort }), {
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  killWithParent(child);
  let output = '';
  child.stderr.on('data', (chunk: Buffer) => (output = (output + chunk.toString()).slice(-2000)));
  const ended = new Promise<string>((resolve) => {
    child.on('close', () => resolve(output.trim())).on('error', (error) => resolve(error.message));
  });

  const server: DevServer = {
    address: `${LOOPBACK}:${port}`,
    port,
    uiPort,
    uiUrl: `http://${LOOPBACK}:${uiPort}`,
    process: child,
    ended,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      const killTimer = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS);
      await ended;
      clearTimeout(killTimer);
    },
  };
  if (await waitUntilServing(server)) return server;
  await server.stop('SIGKILL');
  const lastOutput = await ended;
  const damaged = options.databaseFile && /sql|database/i.test(lastOutput);
  const remedy = `\n${options.databaseFile} may be damaged. Put back a backup of its folder. Or choose another --data-dir, and apply your specs with --adopt.`;
  throw new StartupError(`Temporal (${binary}) did not start. It said:\n${lastOutput}${damaged ? remedy : ''}`);
}

async function choosePort(port: number | undefined, flag: string): Promise<number> {
  if (port === undefined) return freePort();
  if (await isPortFree(port)) return port;
  throw new StartupError(`Port ${port} is in use. Stop what listens there, or choose another with ${flag}.`);
}

function commandLine({ port, uiPort, metricsPort, databaseFile, dynamicConfig }: DevServerOptions): string[] {
  const settings = Object.entries({ ...DYNAMIC_CONFIG, ...dynamicConfig });
  return [
    ...['server', 'start-dev', '--disable-config-file', '--disable-config-env', '--log-level', 'error'],
    ...['--ip', LOOPBACK, '--port', String(port), '--ui-port', String(uiPort)],
    ...(metricsPort ? ['--metrics-port', String(metricsPort)] : []),
    ...(databaseFile ? ['--db-filename', databaseFile, ...PRAGMAS.flatMap((text) => ['--sqlite-pragma', text])] : []),
    ...settings.flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${JSON.stringify(value)}`]),
  ];
}

async function waitUntilServing({ address, ended }: DevServer): Promise<boolean> {
  const channelArgs = { 'grpc.initial_reconnect_backoff_ms': 50, 'grpc.max_reconnect_backoff_ms': 100 };
  const connection = Connection.lazy({ address, channelArgs, interceptors: [] });
  const deadline = Date.now() + START_TIMEOUT_MS;
  const answers = () => connection.workflowService.describeNamespace({ namespace: 'default' });
  try {
    while (Date.now() < deadline) {
      if (await connection.withDeadline(deadline, answers).then(Boolean, () => false)) return true;
      if ((await Promise.race([ended, sleep(50)])) !== undefined) break;
    }
    return false;
  } finally {
    await connection.close();
  }
}
