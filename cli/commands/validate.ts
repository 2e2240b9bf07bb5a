// Loads nothing of Temporal, so that it starts quickly in a commit hook.
import { hasCode } from '../../client/errors.js';
import { loadSpecs } from '../../client/specs/load.js';
import { refOf } from '../../model/ref.js';
import { table } from '../render/table.js';
import { printNotice, printResult } from '../render/terminal.js';

export async function validate(flags: { file: string[]; json?: boolean }): Promise<void> {
  if (flags.file.includes('-') && process.stdin.isTTY) printNotice('Reading specs from the terminal; end with Ctrl-D.');
  const specs = await loadSpecs(flags.file).catch((error: unknown) => {
    if (hasCode(error, 'InvalidSpec'))
      printResult(flags, { ok: false, refs: [], problems: error.details.problems ?? [] }, () => []);
    throw error;
  });
  printResult(flags, { ok: true, refs: specs.map(refOf), problems: [] }, ({ refs }) =>
    table(refs.map((ref) => [ref, 'valid'])),
  );
}
