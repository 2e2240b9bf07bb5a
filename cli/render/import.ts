// The specs of `muster import`, as YAML that is both safe on a terminal and read back without loss.
import { Document, Scalar, visit } from 'yaml';
import type { AnyServerSpec, ImportReport } from '../../client/index.js';
import { withoutControls } from '../../model/text.js';
import { escapeControls, printable } from './terminal.js';

const COMMENT_WIDTH = 100;
/** Beside control characters: what YAML forbids outside quotes, or takes for the start of a file. */
const NOT_TEXT = /[\ufeff\ufffe\uffff]/g;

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

function asYaml(spec: AnyServerSpec): string {
  const document = new Document(spec);
  visit(document, {
    Scalar(_key, scalar) {
      const { value } = scalar;
      if (typeof value === 'string' && withoutControls(value).replace(NOT_TEXT, '') !== value)
        scalar.type = Scalar.QUOTE_DOUBLE;
    },
  });
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).replace(/\n$/, '');
  return escapeControls(text).replace(NOT_TEXT, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}
