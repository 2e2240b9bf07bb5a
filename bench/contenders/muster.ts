import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { stringify } from 'yaml';
import { TASK_QUEUES } from '../../protocol/workflows.js';
import { eventually } from '../../test/support/eventually.js';
import { CLI, ROOT } from '../../test/support/muster-process.js';
import { launch, run, type Program } from '../programs.js';
import { commandDriver, WANTED, type Contender, type Driver, type Work } from './contender.js';

/** The first start may have to fetch Temporal. */
const START_TIMEOUT_MS = 300_000;

/** The real CLI with default settings. Its service runs before the clock starts, but has not met the cloud yet. */
export const muster: Contender = {
  id: 'muster',
  label: 'Muster',
  async install() {
    await run('npm', ['run', 'build'], { cwd: ROOT });
    const commit = await run('git', ['describe', '--always', '--dirty'], { cwd: ROOT }).catch(() => 'outside git');
    return `Muster ${commit}`;
  },
  prepare,
};

async function prepare(work: Work): Promise<Driver> {
  const { folder, servers, networked } = work;
  const server = { image: WANTED.image, flavor: WANTED.flavor, networks: networked ? [WANTED.network] : [] };
  const pool = { kind: 'Pool', name: WANTED.name, cloud: WANTED.cloud, replicas: servers, server };
  await writeFile(join(folder, 'pool.yaml'), stringify(pool));

  const ports = await freePorts();
  let service = await startService(work, ports);
  const cli = commandDriver(
    process.execPath,
    { up: [CLI, 'apply', '-f', 'pool.yaml'], down: [CLI, 'delete', `pool/${WANTED.name}`, '--yes'] },
    { cwd: folder, env: { TEMPORAL_ADDRESS: `127.0.0.1:${ports.temporal}` } },
  );
  return {
    ...cli,
    async crash() {
      await Promise.all([service.kill('SIGKILL'), cli.crash()]);
      service = await startService(work, ports);
    },
    async close() {
      await Promise.all([service.kill('SIGKILL'), cli.close()]);
    },
  };
}

type Ports = Record<'temporal' | 'ui', number>;

/** Starts Temporal and a worker, and returns once the worker asks for work. */
async function startService({ cloud, folder }: Work, ports: Ports): Promise<Program> {
  const args = ['dev', '--data-dir', join(folder, 'data'), '--port', `${ports.temporal}`, '--ui-port', `${ports.ui}`];
  const service = launch(process.execPath, [CLI, ...args], { env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile } });
  let lastWords: string | undefined;
  void service.finished.then(({ output }) => (lastWords = output));
  try {
    await eventually(() => lastWords !== undefined || hasWorkers(ports.temporal), { timeoutMs: START_TIMEOUT_MS });
    if (lastWords !== undefined) throw new Error(`muster dev ended:\n${lastWords}`);
    return service;
  } catch (error) {
    await service.kill('SIGKILL');
    throw error;
  }
}

async function hasWorkers(port: number): Promise<boolean> {
  const connection = await Connection.connect({ address: `127.0.0.1:${port}`, connectTimeout: '1s' });
  try {
    const queues = await Promise.all(
      [TASK_QUEUES.machines, TASK_QUEUES.control].map((name) =>
        connection.workflowService.describeTaskQueue({ namespace: 'default', taskQueue: { name } }),
      ),
    );
    return queues.every(({ pollers }) => pollers.length > 0);
  } finally {
    await connection.close();
  }
}

async function freePorts(): Promise<Ports> {
  const [temporal, ui] = [createServer().listen(0, '127.0.0.1'), createServer().listen(0, '127.0.0.1')];
  await Promise.all([once(temporal, 'listening'), once(ui, 'listening')]);
  const ports = { temporal: (temporal.address() as AddressInfo).port, ui: (ui.address() as AddressInfo).port };
  await Promise.all([once(temporal.close(), 'close'), once(ui.close(), 'close')]);
  return ports;
}
