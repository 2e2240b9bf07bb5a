import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/**
 * Kills `child` when this process ends, even by SIGKILL, which runs no handler here. A shell waits on a pipe from
 * us: a line means that the child has ended, and the end of the pipe means that we have.
 */
export function killWithParent(child: ChildProcess): void {
  if (child.pid === undefined || process.platform === 'win32') return;
  const watchdog = spawn('/bin/sh', ['-c', 'read -r _ || kill -KILL "$0"', String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watchdog.unref();
  (watchdog.stdin as Socket).unref().on('error', () => undefined);
  child.once('exit', () => watchdog.stdin.end('\n'));
}
