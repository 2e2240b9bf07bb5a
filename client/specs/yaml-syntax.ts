import { Composer, isScalar, Lexer, LineCounter, Parser, type CST, type Document, type YAMLError } from 'yaml';
import { MAX_NESTING } from '../../model/schema/check.js';
import { unreadable } from './problems.js';

export interface ParsedFile {
  file: string;
  documents: Document.Parsed[];
  lineAt(offset: number): number;
}

export const TOO_DEEP = `is nested more than ${MAX_NESTING} levels deep`;

const HINTS: Partial<Record<YAMLError['code'], string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation here and on the next line, and quote a value that holds ": "',
  MULTILINE_IMPLICIT_KEY: 'check the indentation, and that each key is followed by a colon and a space',
  TAG_RESOLVE_FAILED: 'tags are not supported, so quote a value that starts with "!"',
};

/** What pasted text brings along. The parser's own words for these point elsewhere. */
const PASTED: [RegExp, string][] = [
  [/^```/m, 'has a Markdown fence; remove the ``` lines'],
  [/^ *\/\//m, 'has a // comment; comments start with #'],
  [/(^ *|:)\u00a0/m, 'has a no-break space; type an ordinary one in its place'],
];

/** Parses YAML, and so JSON, up to the first syntax error. Later ones mostly follow from it. */
export function parseYaml(text: string, file: string): ParsedFile {
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;

  // Token by token, to refuse deep nesting before the rest of it is parsed.
  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lines.addNewLine);
    lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document, a list of specs and the current scalar.
      if (parser.stack.length > MAX_NESTING + 3) throw unreadable(file, TOO_DEEP, lineAt(parser.offset));
    }
    yield* parser.end();
  }

  function refusePasted(): void {
    for (const [pattern, message] of PASTED) {
      const offset = text.search(pattern);
      if (offset >= 0) throw unreadable(file, message, text.slice(0, offset).split('\n').length);
    }
  }

  const documents: Document.Parsed[] = [];
  // The library's check of repeated keys takes quadratic time, so the reader of values does it.
  for (const document of new Composer({ schema: 'core', uniqueKeys: false }).compose(tokens(), true)) {
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (error || (isScalar(document.contents) && document.contents.value !== null)) refusePasted();
    if (error) throw unreadable(file, describeSyntaxError(error), lineAt(error.pos[0]));
    documents.push(document);
  }
  return { file, documents, lineAt };
}

function describeSyntaxError({ code, message }: YAMLError): string {
  // After a colon the library quotes the source, which may be a secret.
  const cause = code === 'BAD_DQ_ESCAPE' ? 'Invalid escape sequence' : message.replace(/(?<=\w): .*/s, '');
  return [`is not valid YAML or JSON: ${cause}`, HINTS[code]].filter(Boolean).join('; ');
}
