import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { cpus, totalmem } from 'node:os';
import { dirname } from 'node:path';
import type { Figures } from './cases.js';

/** Runs with equal setups did the same work, and so can be compared. */
export interface Setup {
  /** Such as `lab`. */
  cloud: string;
  case: string;
  servers: number;
}

export interface Run extends Setup {
  contender: string;
  version: string;
  machine: string;
  startedAt: string;
  /** The one-minute load average at the start, which tells a run on a busy machine. */
  load: number;
  figures: Figures;
}

export function hasSetup(run: Run, setup: Setup): boolean {
  return run.cloud === setup.cloud && run.case === setup.case && run.servers === setup.servers;
}

export async function loadRuns(file: string): Promise<Run[]> {
  return existsSync(file) ? (JSON.parse(await readFile(file, 'utf8')) as Run[]) : [];
}

/** In one step, so that an interruption loses no earlier run. */
export async function saveRuns(file: string, runs: Run[]): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(`${file}.new`, `${JSON.stringify(runs, null, 2)}\n`);
  await rename(`${file}.new`, file);
}

export function describeMachine(): string {
  return `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
}
