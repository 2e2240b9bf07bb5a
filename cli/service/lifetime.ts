import { MusterError } from '../../client/errors.js';
import { StartupError } from '../../common/startup-error.js';
import { EXIT, reportFailure } from '../failure.js';
import { keepHeapsSmall } from './heap.js';

export interface Lifetime {
  /** Resolves at the first SIGINT, SIGTERM or SIGHUP. */
  interrupted: Promise<void>;
  /** Runs when the command ends, in any way. The function that was added last runs first. */
  defer(close: () => Promise<unknown>): void;
}

/** npm passes on a Ctrl-C that the terminal has already sent, which must not count as the user's second. */
const ECHO_MS = 500;

/** Runs a command that owns servers and processes, closes them, and ends the process with the command's exit code. */
export async function runService(command: (lifetime: Lifetime) => Promise<number | void>): Promise<never> {
  keepHeapsSmall();
  const closers: (() => Promise<unknown>)[] = [];
  const lifetime: Lifetime = { interrupted: onSignal(), defer: (close) => closers.unshift(close) };
  let exitCode = (await command(lifetime).catch(fail)) ?? 0;
  for (const close of closers) await close().catch((error: unknown) => (exitCode = fail(error)));
  // A worker that did not stop in time still holds threads and sockets.
  await new Promise((flushed) => process.stdout.write('', flushed));
  process.exit(exitCode);
}

function fail(error: unknown): number {
  return reportFailure(error instanceof StartupError ? new MusterError('Failed', error.message, '') : error);
}

function onSignal(): Promise<void> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => {
        firstAt ??= Date.now();
        // Only a person's second Ctrl-C cuts a drain short: supervisors repeat SIGTERM as a matter of course.
        if (signal === 'SIGINT' && Date.now() - firstAt > ECHO_MS) process.exit(EXIT.interrupted);
        resolve();
      });
    }
  });
}
