import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../common/errors.js';
import { LOOPBACK } from '../common/ports.js';
import { StartupError } from '../common/startup-error.js';

/** Fetches Temporal's CLI into an empty folder, and gives the path of the program. */
interface Source {
  name: string;
  fetch(folder: string): Promise<string>;
}

/** Temporal's CLI: from MUSTER_TEMPORAL_BIN, PATH or our cache, or else fetched into the cache. */
export async function findTemporal(env: NodeJS.ProcessEnv, onProgress: (text: string) => void): Promise<string> {
  const chosen = env.MUSTER_TEMPORAL_BIN;
  if (chosen) {
    if (isProgram(chosen)) return chosen;
    throw new StartupError(`MUSTER_TEMPORAL_BIN is ${chosen}, which is not a program that can be run.`);
  }
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'muster');
  const cached = join(cache, 'temporal', 'bin', 'temporal');
  const found = onPath('temporal', env) ?? [cached].find(isProgram);
  if (found) return found;

  await mkdir(dirname(cached), { recursive: true });
  const failures: string[] = [];
  for (const source of [...condaForge(env), sdkDownload]) {
    onProgress(`Fetching Temporal's CLI from ${source.name} into ${dirname(cached)}; this happens once.`);
    // The program is moved into place when whole, so that an interrupted or concurrent fetch does no harm.
    const folder = await mkdtemp(join(cache, 'fetching-'));
    try {
      await rename(await source.fetch(folder), cached);
      return cached;
    } catch (error) {
      failures.push(`  ${source.name}: ${messageOf(error).trim().split('\n').at(-1)}`);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
  throw new StartupError(
    `Temporal's CLI is not installed and could not be fetched.\n${failures.join('\n')}\n` +
      'Put "temporal" on your PATH, or its path in MUSTER_TEMPORAL_BIN. See https://docs.temporal.io/cli.',
  );
}

function condaForge(env: NodeJS.ProcessEnv): Source[] {
  const conda = onPath('micromamba', env) ?? onPath('conda', env);
  if (!conda) return [];
  const fetch = async (folder: string) => {
    const prefix = join(folder, 'env');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await promisify(execFile)(conda, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, 'temporalio-cli'], {
      env,
    });
    return join(prefix, 'bin', 'temporal');
  };
  return [{ name: 'conda-forge', fetch }];
}

const DAY_MS = 86_400_000;
const THROWAWAY_SERVER = {
  type: 'dev-server' as const,
  namespace: 'default',
  ip: LOOPBACK,
  port: null,
  ui: false,
  uiPort: null,
  dbFilename: null,
  log: { format: 'pretty', level: 'warn' },
  extraArgs: [],
  startupTimeout: null,
};

const sdkDownload: Source = {
  name: "Temporal's download site",
  async fetch(downloadDir) {
    // The SDK downloads only on its way to starting a server. This is the call that @temporalio/testing makes.
    const { Runtime } = await import('@temporalio/worker');
    const runtime = Runtime.instance();
    const sdk = { sdkName: 'sdk-typescript', sdkVersion: sdkVersion() };
    const server = await runtime.createEphemeralServer({
      ...THROWAWAY_SERVER,
      exe: { type: 'cached-download', downloadDir, version: 'default', ttl: DAY_MS, ...sdk },
    });
    await runtime.shutdownEphemeralServer(server);
    const [program = ''] = await readdir(downloadDir);
    return join(downloadDir, program);
  },
};

/** The download site picks the CLI that suits this version. */
function sdkVersion(): string {
  return (createRequire(import.meta.url)('@temporalio/worker/package.json') as { version: string }).version;
}

function onPath(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
