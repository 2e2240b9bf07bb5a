// The specs of `muster import`, each below its notes.
import type { ImportReport } from '../../client/index.js';
import { printable } from './terminal.js';
import { asYaml, NOT_TEXT } from './yaml.js';

const COMMENT_WIDTH = 100;

/** Each document begins with `---`, so that the outputs of several imports can be joined. */
export function renderImport({ servers }: ImportReport): string[] {
  return servers.flatMap(({ spec, notes }) => ['---', ...notes.flatMap(asComment), asYaml(spec)]);
}

function asComment(note: string): string[] {
  const lines = ['# -'];
  for (const word of printable(note).replace(NOT_TEXT, '').split(' ')) {
    const line = lines.pop() ?? '';
    lines.push(...(line.length + word.length < COMMENT_WIDTH ? [`${line} ${word}`] : [line, `#   ${word}`]));
  }
  return lines;
}
