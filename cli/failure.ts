import { CommanderError } from 'commander';
import { MusterError, type ErrorCode } from '../client/errors.js';
import { messageOf } from '../common/errors.js';
import { colorsFor, printNotice, printableLines } from './render/terminal.js';

export const EXIT = { failed: 1, usage: 2, interrupted: 130 } as const;

const EXIT_BY_CODE: Partial<Record<ErrorCode, number>> = {
  InvalidSpec: EXIT.usage,
  InvalidArgument: EXIT.usage,
  Refused: EXIT.usage,
  Aborted: EXIT.interrupted,
};

/** Says what failed and what to do next, and gives the exit code for it. */
export function reportFailure(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;

  const known = error instanceof MusterError ? error : undefined;
  const label = known?.code === 'Aborted' ? '' : `${colorsFor(process.stderr).red('error:')} `;
  for (const line of printableLines(messageOf(error))) printNotice(label + line);
  const nextStep = known?.nextStep ?? 'This is a bug in Muster. Set MUSTER_DEBUG=1 to see where, and please report it.';
  if (nextStep) printNotice(printableLines(nextStep).join('\n'));
  if (process.env.MUSTER_DEBUG) console.error(error);
  return (known && EXIT_BY_CODE[known.code]) ?? EXIT.failed;
}
