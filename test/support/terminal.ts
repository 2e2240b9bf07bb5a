import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { killWithParent } from '../../dev-server/kill-with-parent.js';
import { eventually } from './eventually.js';
import { closeAfterTest } from './muster-hooks.js';
import type { Env } from './muster-process.js';

/** Runs a program that asks a question, on a terminal of util-linux's `script`. `stdout` has both its streams. */
export function runOnTerminal(words: string[], env: Env) {
  const command = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    env: { ...env, TERM: 'dumb', SHELL: '/bin/sh' },
  });
  killWithParent(child);
  let stdout = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
  const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, stdout }));
  closeAfterTest({ close: () => (child.kill('SIGKILL'), ended) });

  return {
    ended,
    answer: (text: string) => (child.stdin.write(`${text}\n`), ended),
    async printed(pattern: RegExp) {
      await eventually(() => pattern.test(stdout) || child.exitCode !== null).catch(() => undefined);
      if (!pattern.test(stdout)) throw new Error(`${command} never printed ${pattern}:\n${stdout}`);
    },
  };
}
