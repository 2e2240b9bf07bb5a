/**
 * Muster for one test: a cloud (see cloud.ts), a namespace on a real Temporal, and a worker. All of it is closed
 * after the test, and a failed test prints the statuses and the end of the log.
 *
 *   const t = await startMuster({ quota: { cores: 2 } });
 *   await t.muster.apply(spec);
 *   await t.until('server/web', 'Ready');
 *
 * Workers and `t.cli` run the built code, so build first: `npm run build`, or without checking types and into a
 * folder of your own, `export MUSTER_DIST=/tmp/mine; scripts/quick-build`. Then `npx mocha FILE`.
 */
import { mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import { Muster } from '../../client/index.js';
import { addAmounts, type Amounts } from '../../model/quota.js';
import { parseRef } from '../../model/ref.js';
import type { Phase, Status } from '../../model/status.js';
import { ledgerQuery } from '../../protocol/ledger.js';
import { statusQuery } from '../../protocol/messages.js';
import { harvestHistories } from '../replay/harvest.js';
import { onLab, startTestCloud, type Quota, type TestCloud, type TestCloudOptions } from './cloud.js';
import { eventually } from './eventually.js';
import { closeAfterTest } from './muster-hooks.js';
import { cleanEnv, startCli, type Env, type RunOptions } from './muster-process.js';
import { startWorkerInProcess, startWorkerProcess, type TestWorker, type TestWorkerOptions } from './muster-worker.js';
import { ownTemporal, sharedTemporal, type TestTemporal } from './temporal.js';
import { historiesAsText, openRuns, terminateAll } from './temporal-runs.js';

export interface MusterOptions {
  quota?: Quota;
  /** Ignored on the lab. */
  bootMs?: number;
  cloud?: TestCloudOptions;
  /** Default: 1. */
  workers?: number;
  workerOptions?: TestWorkerOptions;
  /** Needed to kill or freeze `t.worker`: a single worker otherwise runs in the test's process, which costs less. */
  processes?: boolean;
  /** Needed to kill Temporal. An object is its dynamic configuration. */
  ownTemporal?: boolean | object;
  /** Where that Temporal serves its metrics. */
  temporalMetricsPort?: number;
}

const QUERY_TIMEOUT_MS = 10_000;
/** An audit costs 0.2 s of CPU, and far more on the lab, so a shorter interval makes the audits the largest cost of a suite. */
const AUDIT_INTERVAL = onLab ? '4s' : '2s';

export async function startMuster(options: MusterOptions = {}) {
  const { quota, bootMs } = options;
  const simulator = { ...options.cloud?.simulator, ...(bootMs !== undefined && { bootMs }) };
  const [cloud, server] = await Promise.all([
    startTestCloud({ quota, ...options.cloud, simulator }).then(closeAfterTest),
    options.ownTemporal
      ? ownTemporal({ ...Object(options.ownTemporal) }, options.temporalMetricsPort).then(closeAfterTest)
      : sharedTemporal(),
  ]);
  const t = await install(cloud, server, options);
  // Runs first: a request that a fault holds back would keep a worker from draining.
  closeAfterTest({ close: () => cloud.proxy.close() });
  return t;
}

async function install(cloud: TestCloud, server: TestTemporal, options: MusterOptions) {
  const { workers = 1, processes = workers > 1 || options.ownTemporal } = options;
  const secretsDir = await mkdtemp(join(tmpdir(), 'muster-secrets-'));
  const t = closeAfterTest(new TestMuster(cloud, server, await server.newNamespace(), secretsDir, options));
  await Promise.all(Array.from({ length: workers }, () => t.startWorker({ inProcess: !processes })));
  return t;
}

export class TestMuster {
  readonly muster: Muster;
  /** What a worker or the CLI needs to reach this test's Temporal and cloud. */
  readonly env: Env;
  /** In the order in which they started, ended ones too. */
  readonly workers: TestWorker[] = [];
  private closed?: Promise<void>;

  constructor(
    readonly cloud: TestCloud,
    private readonly server: TestTemporal,
    readonly temporal: Client,
    private readonly secretsDir: string,
    private readonly options: MusterOptions,
  ) {
    this.muster = new Muster(temporal);
    this.env = {
      ...cleanEnv(),
      TEMPORAL_ADDRESS: server.server.address,
      TEMPORAL_NAMESPACE: this.namespace,
      OS_CLIENT_CONFIG_FILE: cloud.cloudsFile,
      MUSTER_SECRETS_DIR: secretsDir,
    };
  }

  get namespace() {
    return this.temporal.options.namespace;
  }

  get temporalPid() {
    return this.server.server.process.pid!;
  }

  get uiUrl() {
    return this.server.server.uiUrl;
  }

  /** The one that started last. */
  get worker() {
    return this.workers.at(-1)!;
  }

  readonly secrets = {
    write: async (name: string, value: string) => {
      await writeFile(join(this.secretsDir, '.new'), value, { mode: 0o600 });
      await rename(join(this.secretsDir, '.new'), join(this.secretsDir, name));
    },
    remove: (name: string) => rm(join(this.secretsDir, name)),
  };

  /** A `muster worker` process, unless `inProcess`. Resolves once it is polling. */
  async startWorker({ inProcess, ...overrides }: TestWorkerOptions & { inProcess?: boolean } = {}) {
    const { workerOptions } = this.options;
    const env = { ...this.env, ...workerOptions?.env, ...overrides.env };
    const start = inProcess ? startWorkerInProcess : startWorkerProcess;
    const worker = await start({ auditInterval: AUDIT_INTERVAL, ...workerOptions, ...overrides, env });
    this.workers.push(worker);
    return worker;
  }

  /** Runs `muster` to its end. */
  cli(args: string[], options: RunOptions = {}) {
    return this.startCli(args, options).ended;
  }

  /** For a command that the test watches or interrupts. */
  startCli(args: string[], options: RunOptions = {}) {
    return startCli(args, { ...options, env: { ...this.env, ...options.env } });
  }

  /** The lines of all workers, dead ones too. Each is JSON, unless a worker crashed. */
  logs() {
    return this.workers.flatMap((worker) => worker.output().split('\n')).filter(Boolean);
  }

  killTemporal() {
    return this.server.kill();
  }

  /** `settings` are dynamic configuration, until the next restart. */
  async restartTemporal(settings?: object) {
    await this.server.restart(settings);
    await eventually(() => this.temporal.workflowService.describeNamespace({ namespace: this.namespace }));
  }

  backUp() {
    return this.server.backUp();
  }

  /** As the manual says: with the workers stopped. `meanwhile` runs while they are. */
  async restore(backup: string, meanwhile?: () => Promise<unknown>) {
    const running = this.workers.filter((worker) => !worker.hasEnded());
    await Promise.all(running.map((worker) => worker.kill()));
    await this.server.restore(backup);
    await meanwhile?.();
    await Promise.all(running.map(() => this.startWorker()));
  }

  /** The same cloud under another namespace, as after the loss of Temporal's database. */
  secondInstallation(options: MusterOptions = {}): Promise<TestMuster> {
    return install(this.cloud, this.server, options);
  }

  histories() {
    return historiesAsText(this.temporal);
  }

  /** Straight from the workflow, so it needs a worker. */
  status(ref: string) {
    return this.soon(() => this.temporal.workflow.getHandle(ref).query(statusQuery));
  }

  async until(ref: string, wanted: Phase | ((status: Status) => unknown), options?: { timeoutMs?: number }) {
    let last: unknown;
    const check = async () => {
      const status = (last = await this.status(ref));
      return Boolean(typeof wanted === 'string' ? status.phase === wanted : wanted(status)) && status;
    };
    return eventually(check, options).catch((error) => {
      const seen = last ? `Its last status: ${JSON.stringify(last, null, 2)}` : `It gave no status: ${error}`;
      throw new Error(`${ref} never came to ${wanted}. ${seen}`, { cause: last ? undefined : error });
    });
  }

  /** Summed over all ledgers, and without zeroes: `{}` when nothing is reserved. */
  async reserved() {
    let total: Amounts = {};
    for (const { workflowId } of await openRuns(this.temporal)) {
      if (!workflowId.startsWith('ledger/')) continue;
      const { reserved } = await this.soon(() => this.temporal.workflow.getHandle(workflowId).query(ledgerQuery));
      total = addAmounts(total, reserved);
    }
    return total;
  }

  async report() {
    const runs = await this.soon(() => openRuns(this.temporal)).catch(() => []);
    const refs = runs.map(({ workflowId }) => workflowId).filter(parseRef);
    const statuses = refs.slice(-10).map((ref) => this.status(ref).then(JSON.stringify, (error) => `${ref}: ${error}`));
    return [`${this.namespace}: ${refs.length} open`, ...(await Promise.all(statuses)), ...this.logs().slice(-30)].join(
      '\n',
    );
  }

  close() {
    return (this.closed ??= this.shutDown());
  }

  private async shutDown() {
    await harvestHistories(this.temporal);
    const processes = this.workers.filter(({ pid }) => pid !== undefined);
    await Promise.all(processes.map((worker) => worker.kill()));
    if (!this.options.ownTemporal) await this.soon(() => terminateAll(this.temporal)).catch(() => undefined);
    await Promise.all(this.workers.map((worker) => worker.stop()));
    await this.temporal.connection.close();
    await rm(this.secretsDir, { recursive: true, force: true });
  }

  private soon<T>(call: () => Promise<T>) {
    return this.temporal.withDeadline(Date.now() + QUERY_TIMEOUT_MS, call);
  }
}
