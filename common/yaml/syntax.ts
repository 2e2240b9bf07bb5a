// From text to the `yaml` package's documents, and the ways in which a YAML file can be refused.
import { Composer, Lexer, LineCounter, Parser, type CST, type Document } from 'yaml';
import { lineAt } from '../text.js';

export type YamlProblem = 'tooDeep' | 'unknownAlias' | 'circularAlias' | 'expandsTooFar' | 'badMerge';

/** What differs between specs and clouds.yaml. No error may quote the file's text, which can hold a password. */
export interface YamlDialect {
  /** `core` gives scalars a type by their spelling; `failsafe` leaves them text. */
  schema: 'core' | 'failsafe';
  /** Counts the document and the innermost scalar too. */
  maxDepth: number;
  errorFor(problem: YamlProblem, line: number): Error;
  /** Throws if the document has a syntax error. */
  checkSyntax(document: Document.Parsed, lineOf: (offset: number) => number): void;
}

export function parseDocuments(text: string, dialect: YamlDialect, lines: LineCounter): Document.Parsed[] {
  const lineOf = (offset: number): number => lines.linePos(offset).line;

  // Token by token, to refuse deep nesting before the composer recurses into it.
  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lines.addNewLine);
    lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > dialect.maxDepth) throw dialect.errorFor('tooDeep', lineOf(parser.offset));
    }
    yield* parser.end();
  }

  // Repeated keys are left to the caller: clouds.yaml allows them, and the library's check takes quadratic time.
  const composer = new Composer({ schema: dialect.schema, merge: true, uniqueKeys: false, resolveKnownTags: false });
  return Array.from(composer.compose(tokens(), true), (document) => {
    dialect.checkSyntax(document, lineOf);
    return document;
  });
}

const PASTE_MARKS = { fence: /^```/m, slashComment: /^ *\/\//m, noBreakSpace: /(^ *|:)\u00a0/m };
export type PasteMistakes = Partial<Record<keyof typeof PASTE_MARKS, string>>;

/** Finds what text from a web page brings along. The parser's own errors for such text point elsewhere. */
export function findPasteMistake(text: string, messages: PasteMistakes): { message: string; line: number } | undefined {
  for (const [mistake, message] of Object.entries(messages)) {
    const offset = text.search(PASTE_MARKS[mistake as keyof PasteMistakes]);
    if (offset >= 0) return { message, line: lineAt(text, offset) };
  }
  return undefined;
}
