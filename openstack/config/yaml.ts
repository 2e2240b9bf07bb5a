import { isAlias, isMap, isScalar, LineCounter, Lexer, parseAllDocuments, Parser, type ParsedNode } from 'yaml';
import { ConfigError } from '../errors.js';

/** Every scalar stays the text that was written. Its key decides later whether `no` or `1.10` means anything else. */
export type Value = string | null | Value[] | Mapping;
export type Mapping = Map<string, Value>;

const MAX_DEPTH = 64;
const MAX_EXPANDED_VALUES = 500_000;
const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/;
const QUOTE_IT = 'Put the value in single quotes.';

/** Errors give a line but never its text, which may be a password. */
export function parseYaml(source: string, file: string): Mapping {
  const text = source.replace(/\r\n?/g, '\n');
  checkDepth(text, file);
  const lineCounter = new LineCounter();
  const fail: Fail = (offset, problem, remedy) => {
    throw new ConfigError(`${file}, line ${lineCounter.linePos(offset).line}: ${problem}.`, remedy);
  };
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter } as const;
  const values = parseAllDocuments(text, options).flatMap(({ errors: [error], contents }) => {
    if (error) {
      const problem = `not valid YAML (${pastingAccident(text) ?? error.code.toLowerCase().replaceAll('_', ' ')})`;
      fail(error.pos[0], problem, 'Indent with spaces, and put values with special characters in single quotes.');
    }
    const value = new Expander(fail).expand(contents);
    return value === null ? [] : [value];
  });
  const [root = new Map<string, Value>(), second] = values;
  if (second) throw new ConfigError(`${file} holds several YAML documents.`, 'Put all clouds under one "clouds:" key.');
  if (root instanceof Map) return root;
  throw new ConfigError(`${file} is not a YAML mapping.`, 'Begin it with "clouds:". An openrc file is to be sourced.');
}

/** What copying from a web page brings along. The parser's own reason would not lead anyone to it. */
function pastingAccident(text: string): string | undefined {
  if (/^```/m.test(text)) return 'it has a Markdown code fence';
  return /(^ *|:)\u00A0/m.test(text) ? 'it has no-break spaces in place of spaces' : undefined;
}

/** Runs ahead of the real parse, which recurses. */
function checkDepth(text: string, file: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH) {
      throw new ConfigError(
        `${file} is nested more than ${MAX_DEPTH} levels deep.`,
        'Check that it is the right file.',
      );
    }
  }
}

type Fail = (offset: number, problem: string, remedy: string) => never;

/** Resolves aliases and `<<` merges, counting what they would expand to. */
class Expander {
  private readonly anchors = new Map<string, { value: Value; size: number }>();
  private size = 0;

  constructor(private readonly fail: Fail) {}

  expand(node: ParsedNode | null): Value {
    if (!node) return null;
    const [offset] = node.range;
    if (isAlias(node)) {
      const anchor = this.anchors.get(node.source);
      if (!anchor) return this.fail(offset, 'a value that starts with * is read as an unknown alias', QUOTE_IT);
      this.size += anchor.size;
      if (this.size > MAX_EXPANDED_VALUES) {
        this.fail(offset, `aliases expand to more than ${MAX_EXPANDED_VALUES} values`, 'Nest fewer aliases.');
      }
      return anchor.value;
    }
    if (node.tag && !STANDARD_TAG.test(node.tag)) {
      this.fail(offset, 'a value that starts with ! is read as a tag', QUOTE_IT);
    }
    const sizeBefore = this.size++;
    const value = this.content(node);
    if (node.anchor && value === null) this.fail(offset, 'a value that starts with & is read as an anchor', QUOTE_IT);
    if (node.anchor) this.anchors.set(node.anchor, { value, size: this.size - sizeBefore });
    return value;
  }

  private content(node: Exclude<ParsedNode, { source: string; resolve: unknown }>): Value {
    if (isScalar(node)) return node.type === 'PLAIN' && /^(|~|null|Null|NULL)$/.test(node.source) ? null : node.source;
    if (!isMap(node)) return node.items.map((item) => this.expand(item));
    const own: Mapping = new Map();
    const bases: Mapping[] = [];
    for (const pair of node.items) {
      const key = this.expand(pair.key);
      const value = this.expand(pair.value);
      if (key === '<<')
        bases.unshift(
          ...[value]
            .flat()
            .filter((base) => base instanceof Map)
            .reverse(),
        );
      else if (typeof key === 'string') own.set(key, value);
    }
    return new Map([...bases, own].flatMap((mapping) => [...mapping]));
  }
}
