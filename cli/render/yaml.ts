// YAML that is both safe on a terminal and read back without loss.
import { Document, Scalar, visit } from 'yaml';
import { withoutControls } from '../../model/text.js';
import { escapeControls } from './terminal.js';

/** Beside control characters: what YAML forbids outside quotes, or takes for the start of a file. */
export const NOT_TEXT = /[\ufeff\ufffe\uffff]/g;

export function asYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(key, scalar) {
      if (typeof scalar.value === 'string') scalar.type = styleOf(scalar.value, key === 'key');
    },
  });
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).replace(/\n$/, '');
  return escapeControls(text).replace(NOT_TEXT, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

function styleOf(text: string, isKey: boolean): Scalar.Type | undefined {
  const isPlain = (line: string): boolean => withoutControls(line).replace(NOT_TEXT, '') === line;
  // Unquoted, `<<` would be read as a merge.
  if (isPlain(text)) return text === '<<' ? Scalar.QUOTE_DOUBLE : undefined;
  // User data stays readable, unless white space at its ends would be at the mercy of an editor.
  const suitsBlock =
    !isKey && text.trim() === text.replace(/\n$/, '') && /\S/.test(text) && text.split('\n').every(isPlain);
  return suitsBlock ? Scalar.BLOCK_LITERAL : Scalar.QUOTE_DOUBLE;
}
