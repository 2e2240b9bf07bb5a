import type { Deletion } from '../client/index.js';
import { confirm } from './confirm.js';
import { EXIT } from './failure.js';
import { renderDeletions } from './render/destruction.js';
import { colorsFor, printNotice, sanitized } from './render/terminal.js';

/** Shows what would be destroyed, and asks. After a no, the command has only to return. */
export async function confirmDeletions(deletions: Deletion[], fate: string, question: string): Promise<boolean> {
  printNotice(renderDeletions(sanitized(deletions), fate, colorsFor(process.stderr)).join('\n'));
  if (await confirm(question)) return true;
  process.exitCode = EXIT.failed;
  printNotice('Nothing was changed.');
  return false;
}
