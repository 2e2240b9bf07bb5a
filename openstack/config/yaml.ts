// What clouds.yaml and its companions may hold as YAML, and the words for what they may not.
import { isCollection, isScalar, visit, type Document, type Scalar } from 'yaml';
import { MAX_ALIASED } from '../../common/yaml/aliases.js';
import { isMergeKey, YamlFile, type YamlValue } from '../../common/yaml/file.js';
import { findPasteMistake, type YamlDialect, type YamlProblem } from '../../common/yaml/syntax.js';
import { ConfigError } from '../errors.js';

/** Every scalar stays the text that was written. Its key decides later whether `no` or `1.10` means anything else. */
export type Value = YamlValue<string>;
export type Mapping = Map<string, Value>;

type Complaint = [problem: string, remedy: string];

const MAX_DEPTH = 64;
const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/;
const QUOTE_IT = 'Put the value in single quotes.';
const UNKNOWN_ALIAS: Complaint = ['a value that starts with * is read as an unknown alias', QUOTE_IT];

const PROBLEMS: Record<Exclude<YamlProblem, 'tooDeep'>, Complaint> = {
  unknownAlias: UNKNOWN_ALIAS,
  circularAlias: UNKNOWN_ALIAS,
  expandsTooFar: [
    `aliases expand to more than ${MAX_ALIASED.values} values or ${MAX_ALIASED.characters / 2 ** 20} MiB`,
    'Nest fewer aliases.',
  ],
  badMerge: ['a << in this document merges something that is not a mapping', 'List only mappings after <<.'],
};

const PASTE_MISTAKES = {
  fence: 'it has a Markdown code fence',
  noBreakSpace: 'it has no-break spaces in place of spaces',
};

export function readConfigYaml(source: string, file: string): Mapping {
  const text = source.replace(/\r\n?/g, '\n');
  const yaml = new YamlFile(text, configDialect(text, file));
  const values = yaml.documents.map((document) => {
    checkDocument(document, yaml, file);
    return yaml.expand(document, textOf);
  });
  const [root = new Map<string, Value>(), second] = values.filter((value) => value !== null);
  if (second) throw new ConfigError(`${file} holds several YAML documents.`, 'Put all clouds under one "clouds:" key.');
  if (root instanceof Map) return root;
  throw new ConfigError(`${file} is not a YAML mapping.`, 'Begin it with "clouds:". An openrc file is to be sourced.');
}

function configDialect(text: string, file: string): YamlDialect {
  return {
    schema: 'failsafe',
    maxDepth: MAX_DEPTH,
    errorFor: (problem, line) =>
      problem === 'tooDeep'
        ? new ConfigError(`${file} is nested more than ${MAX_DEPTH} levels deep.`, 'Check that it is the right file.')
        : errorAt(file, line, PROBLEMS[problem]),
    checkSyntax({ errors: [error] }, lineOf) {
      if (!error) return;
      const cause = findPasteMistake(text, PASTE_MISTAKES)?.message ?? error.code.toLowerCase().replaceAll('_', ' ');
      const remedy = 'Indent with spaces, and put values with special characters in single quotes.';
      throw errorAt(file, lineOf(error.pos[0]), [`not valid YAML (${cause})`, remedy]);
    },
  };
}

/** Refuses an unquoted password that YAML would misread, and drops the pairs that can name no setting. */
function checkDocument(document: Document, yaml: YamlFile, file: string): void {
  visit(document, {
    Value(_key, node) {
      if (node.tag && !STANDARD_TAG.test(node.tag)) {
        throw errorAt(file, yaml.lineOf(node), ['a value that starts with ! is read as a tag', QUOTE_IT]);
      }
      if (node.anchor && isScalar(node) && textOf(node) === null) {
        throw errorAt(file, yaml.lineOf(node), ['a value that starts with & is read as an anchor', QUOTE_IT]);
      }
    },
    Pair(_index, pair) {
      const key = yaml.resolve(pair.key);
      const mergesNothing = isMergeKey(key) && !isCollection(yaml.resolve(pair.value));
      return !isScalar(key) || mergesNothing ? visit.REMOVE : undefined;
    },
  });
}

function textOf({ type, source = '' }: Scalar): string | null {
  return type === 'PLAIN' && /^(|~|null|Null|NULL)$/.test(source) ? null : source;
}

/** Gives the line but never its text, which may be a password. */
function errorAt(file: string, line: number, [problem, remedy]: Complaint): ConfigError {
  return new ConfigError(`${file}, line ${line}: ${problem}.`, remedy);
}
