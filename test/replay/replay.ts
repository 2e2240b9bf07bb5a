import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

type Outcome = { workflowId: string; error?: string };

/**
 * The outcome of each history in the folder, and then of the servers' under each change to the workflows' code.
 * In a process of its own, as Temporal's runtime is one to a process and the other tests' workers configure it.
 */
export async function replay(folder: string, changes: [string, string][] = []): Promise<Outcome[][]> {
  const program = fileURLToPath(new URL('replayer.ts', import.meta.url));
  const args = ['--import=tsx', program, folder, JSON.stringify(changes)];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 26 })).stdout);
}

export const failuresOf = (outcomes: Outcome[]) =>
  outcomes.flatMap(({ workflowId, error }) => (error ? `${workflowId} ${error}` : []));
