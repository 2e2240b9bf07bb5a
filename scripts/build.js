/**
 * Brings dist/ up to date, installing the dependencies first in a bare clone. It does nothing when no source has
 * changed, so every npm script can begin with it. Plain JavaScript without dependencies, as it runs before them.
 */
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const LOCK = 'dist/.lock';
const STAMP = 'dist/.built-from';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

if (!['typescript', 'esbuild', 'preact'].every((name) => existsSync(`node_modules/${name}`)))
  run('npm', 'ci', '--include=dev', '--ignore-scripts');

await lock();
const sources = fingerprint();
if (read(STAMP) !== sources) {
  rmSync(STAMP, { force: true });
  run(process.execPath, 'node_modules/typescript/bin/tsc');
  run(process.execPath, 'dist/workers/build-bundle.js');
  run(process.execPath, 'node_modules/typescript/bin/tsc', '--project', 'dashboard/page');
  run(process.execPath, 'scripts/build-page.js', 'dist');
  run(process.execPath, 'scripts/build-commands.js', 'dist');
  writeFileSync(STAMP, sources);
}

function run(command, ...args) {
  // To stderr: `npm pack --json` runs this too, and its output is parsed.
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function read(file) {
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

function fingerprint() {
  const folders = JSON.parse(read('tsconfig.json')).include;
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)));
  const sources = files.filter((name) => /\.(tsx?|css|html|svg|json)$/.test(name)).sort();
  const hash = createHash('sha256');
  const tools = ['tsconfig.json', 'package-lock.json', 'scripts/build-page.js', 'scripts/build-commands.js'];
  for (const file of [...tools, ...sources]) {
    hash.update(`${file}\0${read(file)}\0`);
  }
  return hash.digest('hex');
}

/** Two builds at once would write over each other's files. */
async function lock() {
  mkdirSync('dist', { recursive: true });
  for (;;) {
    try {
      writeFileSync(LOCK, String(process.pid), { flag: 'wx' });
      process.on('exit', () => rmSync(LOCK, { force: true }));
      return;
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
      await sleep(250);
      if (!isAlive(Number(read(LOCK)))) rmSync(LOCK, { force: true });
    }
  }
}

function isAlive(pid) {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
