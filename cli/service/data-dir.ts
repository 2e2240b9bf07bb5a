import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../common/errors.js';
import { StartupError } from '../../common/startup-error.js';

/** Simulated and real clouds are kept apart, so that a trial leaves nothing in the way of real work. */
export function defaultDataDir(simulate: boolean): string {
  const dataHome = process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share');
  return join(dataHome, 'muster', simulate ? 'simulated' : 'dev');
}

/** Makes the folder and keeps a second `muster dev` out: two Temporals would fight over one database. */
export async function lockDataDir(folder: string): Promise<() => Promise<void>> {
  const pidFile = join(folder, 'muster.pid');
  const owner = Number(await readFile(pidFile, 'utf8').catch(() => ''));
  if (owner > 0 && owner !== process.pid && isRunning(owner)) {
    throw new StartupError(
      `Process ${owner} is using ${folder}. Stop it or choose another --data-dir; if it is not Muster, remove ${pidFile}.`,
    );
  }
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(pidFile, String(process.pid));
  } catch (cause) {
    throw new StartupError(`Cannot keep state in ${folder} (${messageOf(cause)}). Choose another --data-dir.`, {
      cause,
    });
  }
  return () => rm(pidFile, { force: true });
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
