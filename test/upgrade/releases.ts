// The released commits, built from git as their users built them.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/muster-process.js';

/** One commit for each released format, and the recordings that it made. Add a line with each release, and remove none. */
export const RELEASES = [{ commit: '6b6c71e', recordings: ['first-release', 'first-release-faults'] }];

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'muster', 'releases');

const run = (cwd: string, command: string, ...args: string[]) => promisify(execFile)(command, args, { cwd });

/** Gives the folder with its `dist/`. */
export async function buildRelease(commit: string) {
  const folder = join(CACHE, commit);
  if (existsSync(folder)) return folder;
  await mkdir(CACHE, { recursive: true });
  const scratch = await mkdtemp(`${folder}-`);
  try {
    await run(ROOT, 'git', 'archive', `--output=${join(scratch, 'source.tar')}`, commit).catch((cause) => {
      throw new Error(`This clone lacks commit ${commit}. Run: git fetch --unshallow`, { cause });
    });
    await run(scratch, 'tar', '-xf', 'source.tar');
    await run(scratch, 'npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund');
    await run(scratch, 'npm', 'run', 'build');
    await rename(scratch, folder);
    return folder;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
