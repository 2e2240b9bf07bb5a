import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { StartupError } from '../../common/startup-error.js';
import { killWithParent } from '../../dev-server/kill-with-parent.js';

const MUSTER = fileURLToPath(new URL('../main.js', import.meta.url));

export interface WorkerProcess {
  pid?: number;
  kill(): Promise<void>;
}

/** `muster worker` as a process of its own, so that the demo can really kill it. Resolves once the worker polls. */
export async function spawnWorker(env: NodeJS.ProcessEnv, logFile: string): Promise<WorkerProcess> {
  const child = spawn(process.execPath, [MUSTER, 'worker', '--audit-interval', '5s'], { env, detached: true });
  killWithParent(child);
  const ended = once(child, 'close');
  let errorOutput = '';
  child.stderr.on('data', (chunk: Buffer) => (errorOutput += chunk.toString()));

  await new Promise<void>((resolve, reject) => {
    createInterface(child.stdout).on('line', (line) => {
      appendFileSync(logFile, `${line}\n`);
      if (line.includes('"Worker started"')) resolve();
    });
    ended.then(() => reject(new StartupError(`The demo's worker did not start.\n${errorOutput}`.trim())), reject);
  });
  return {
    pid: child.pid,
    async kill() {
      child.kill('SIGKILL');
      await ended;
    },
  };
}
