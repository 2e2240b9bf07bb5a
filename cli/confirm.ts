// The question before a command destroys something.
import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { MusterError } from '../client/errors.js';
import { printNotice } from './render/terminal.js';

/** Call it before anything changes. `what` is such as "delete pool/ci". */
export function requireTerminalOrYes({ yes }: { yes?: boolean }, what: string): void {
  if (yes || (process.stdin.isTTY && process.stderr.isTTY)) return;
  throw new MusterError('InvalidArgument', `There is no terminal to ask whether to ${what}.`, 'Add --yes.');
}

export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt without an answer, and without ending the line.
  const closed = once(terminal, 'close').then(() => undefined);
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => undefined), closed]);
  terminal.close();
  if (answer === undefined) printNotice('');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}
