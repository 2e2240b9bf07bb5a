import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Workers from '../../workers/index.js';
import { DIST, type Env, startCli } from './muster-process.js';

export interface TestWorkerOptions extends Pick<
  Workers.WorkerOptions,
  'maxHosts' | 'maxCreates' | 'logLevel' | 'connectTimeout'
> {
  /** Default: `2s`, and `4s` on the lab. */
  auditInterval?: string;
  /** Added to `t.env`. */
  env?: Env;
  /** Serves health and metrics there. */
  port?: number;
  /** The folder with the `dist/` that it runs. */
  build?: string;
  /** Only for a worker in the test's own process. */
  registries?: Workers.LifecycleWorkerOptions['registries'];
}

export interface TestWorker {
  pid?: number;
  hasEnded(): boolean;
  /** Its JSON lines, and anything else that it wrote. */
  output(): string;
  /** SIGTERM. Gives the exit code. */
  stop(): Promise<number | null>;
  /** SIGKILL. */
  kill(): Promise<void>;
  /** SIGSTOP. */
  freeze(): void;
  thaw(): void;
}

/** The real `muster worker`. Resolves once it is polling. */
export async function startWorkerProcess(options: TestWorkerOptions): Promise<TestWorker> {
  const { auditInterval, maxHosts, maxCreates, logLevel, port, env, build } = options;
  if (options.registries) throw new Error('Only a worker in the same process can be given registries');
  const flags = Object.entries({
    '--audit-interval': auditInterval,
    '--max-hosts': maxHosts,
    '--max-creates': maxCreates,
    '--log-level': logLevel,
    '--listen': port,
  }).flatMap(([flag, value]) => (value === undefined ? [] : [flag, String(value)]));
  const { child, output, end, printed } = startCli(['worker', ...flags], { env, build });
  await printed(/Worker started/);
  return {
    pid: child.pid,
    hasEnded: () => child.exitCode !== null || child.signalCode !== null,
    output: () => output.stdout + output.stderr,
    stop: async () => (await end('SIGTERM')).code,
    kill: async () => void (await end('SIGKILL')),
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
  };
}

const linesByNamespace = new Map<string, string[]>();

/** A process has one log for all its workers, so each line goes to the namespace that it names, or else to all. */
function writeLine(line: string) {
  const { namespace } = JSON.parse(line);
  for (const [name, lines] of linesByNamespace) if (name === (namespace ?? name)) lines.push(line);
}

/** For its stack trace query, the SDK looks at every promise of the thread, which here includes the tests' and the cloud's. */
async function stopTracingPromises() {
  const { globalHandlers } = await import('@temporalio/worker/lib/workflow/vm-shared');
  globalHandlers['stopPromiseHook']();
}

export async function startWorkerInProcess({ port, build, ...options }: TestWorkerOptions): Promise<TestWorker> {
  const dist = build ? join(build, 'dist') : DIST;
  const { startWorker }: typeof Workers = await import(pathToFileURL(join(dist, 'workers', 'index.js')).href);
  // Runs workflows on this thread. Threads of their own would take ten times the CPU to start.
  process.env.TEMPORAL_DEBUG = 'true';
  const namespace = options.env!.TEMPORAL_NAMESPACE!;
  const lines: string[] = [];
  linesByNamespace.set(namespace, lines);
  const { prepareStackTrace } = Error;
  const worker = await startWorker({ ...options, listen: port ? { port } : undefined, logTo: { write: writeLine } });
  await stopTracingPromises();
  Error.prepareStackTrace = prepareStackTrace; // the SDK's own would lose the tests' line numbers
  const needsProcess = () => {
    throw new Error("This worker is in the test's own process. Use startMuster({ processes: true })");
  };
  return {
    hasEnded: () => !linesByNamespace.has(namespace),
    output: () => lines.join(''),
    async stop() {
      await worker.stop();
      linesByNamespace.delete(namespace);
      return 0;
    },
    kill: needsProcess,
    freeze: needsProcess,
    thaw: needsProcess,
  };
}
