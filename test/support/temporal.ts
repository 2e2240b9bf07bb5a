import { randomBytes } from 'node:crypto';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { openConnection } from '../../common/temporal-connection.js';
import { startDevServer, type DevServer, type DevServerOptions } from '../../dev-server/index.js';
import { eventually } from './eventually.js';
import { tempFolder } from './temp-folder.js';

const attributesReadAtEachUse = (value: boolean) => ({ 'system.forceSearchAttributesCacheRefreshOnRead': value });
/** For `ownTemporal`: as `muster dev` and a production Temporal have it. */
export const CACHED_ATTRIBUTES = attributesReadAtEachUse(false);

const dynamicConfig = {
  // Each namespace would get idle workers of Temporal's own, for schedules and batches.
  'worker.perNamespaceWorkerCount': 0,
  // Each test has a new namespace, and would wait for the caches to know its search attributes.
  ...attributesReadAtEachUse(true),
  // What a production Temporal allows. The development server allows ten times as many.
  'frontend.namespaceRPS.visibility': 10,
};

/** For `restart`: lists go on showing what they showed, and catch up after the next restart. */
export const LAGGING_INDEX = { 'history.visibilityProcessorSchedulerWorkerCount': 0 };
/** For `restart`: every list and count is refused. */
export const FAILING_INDEX = { 'system.visibilityPersistenceMaxReadQPS': 0 };

let shared: Promise<TestTemporal> | undefined;

/** One real server for all tests of this process, in memory. It ends with the process. */
export function sharedTemporal() {
  return (shared ??= startDevServer({ dynamicConfig }).then((server) => {
    server.process.unref();
    (server.process.stderr as Socket).unref();
    return new TestTemporal(server);
  }));
}

/** A server on a database file, which a test may kill and start again. */
export async function ownTemporal(settings: object = {}, metricsPort?: number) {
  const folder = await mkdtemp(join(tmpdir(), 'muster-temporal-'));
  const options = { dynamicConfig: { ...dynamicConfig, ...settings }, databaseFile: join(folder, 'db'), metricsPort };
  return new TestTemporal(await startDevServer(options), folder, options);
}

export class TestTemporal {
  constructor(
    public server: DevServer,
    private readonly folder?: string,
    private readonly options: DevServerOptions = {},
  ) {}

  /** A client for a new namespace. Close its connection when done. */
  async newNamespace() {
    const namespace = `test-${randomBytes(4).toString('hex')}`;
    const channelArgs = { 'grpc.initial_reconnect_backoff_ms': 100, 'grpc.max_reconnect_backoff_ms': 500 };
    const connection = openConnection({ address: this.server.address, channelArgs });
    await connection.workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: { seconds: 86_400 as never },
    });
    const client = new Client({ connection, namespace });
    await eventually(() => client.workflow.count());
    return client;
  }

  async kill() {
    if (!this.folder) throw new Error('Other tests use this Temporal. Use startMuster({ ownTemporal: true })');
    await this.server.stop('SIGKILL');
  }

  /** On the same ports and database, after a kill if it still runs. `settings` last until the next restart. */
  async restart(settings: object = {}) {
    await this.kill();
    const { port, uiPort } = this.server;
    const dynamicConfig = { ...this.options.dynamicConfig, ...settings };
    this.server = await startDevServer({ port, uiPort, ...this.options, dynamicConfig });
  }

  /** Copies the database as it is at one instant, and gives the copy's folder. */
  async backUp() {
    const backup = await tempFolder();
    this.server.process.kill('SIGSTOP');
    await cp(this.folder!, backup, { recursive: true }).finally(() => this.server.process.kill('SIGCONT'));
    return backup;
  }

  async restore(backup: string) {
    await this.kill();
    await rm(this.folder!, { recursive: true });
    await cp(backup, this.folder!, { recursive: true });
    await this.restart();
  }

  async close() {
    await this.kill();
    await rm(this.folder!, { recursive: true, force: true });
  }
}
