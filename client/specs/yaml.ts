// What a spec file may hold as YAML, and the words for what it may not.
import { isMap, isScalar, isSeq, visit, type Scalar, type YAMLError, type YAMLMap } from 'yaml';
import { MAX_ALIASED } from '../../common/yaml/aliases.js';
import { isMergeKey, YamlFile, type YamlValue } from '../../common/yaml/file.js';
import { findPasteMistake, type YamlDialect, type YamlProblem } from '../../common/yaml/syntax.js';
import { MAX_NESTING } from '../../model/schema/check.js';
import { unreadableFile } from './problems.js';
import { typeBySchema } from './typing.js';
import type { SpecCandidate } from './validate.js';

const TOO_DEEP = `is nested more than ${MAX_NESTING} levels deep`;

const PROBLEMS: Record<YamlProblem, string> = {
  tooDeep: TOO_DEEP,
  circularAlias: `${TOO_DEEP}, or has an alias that contains itself`,
  unknownAlias: 'this alias has no anchor earlier in the same document; quote a value that starts with "*"',
  expandsTooFar: `aliases expand to more than ${MAX_ALIASED.values} keys and values or ${MAX_ALIASED.characters / 2 ** 20} MiB`,
  badMerge: '<< takes a map, or a list of maps',
};

const SYNTAX_HINTS: Partial<Record<YAMLError['code'], string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation here and on the next line, and quote a value that holds ": "',
  MULTILINE_IMPLICIT_KEY: 'check the indentation, and that each key is followed by a colon and a space',
  TAG_RESOLVE_FAILED: 'tags are not supported, so quote a value that starts with "!"',
};

const PASTE_MISTAKES = {
  fence: 'has a Markdown fence; remove the ``` lines',
  slashComment: 'has a // comment; comments start with #',
  noBreakSpace: 'has a no-break space; type an ordinary one in its place',
};

/** Each document is one spec, a list of specs, or empty. */
export function readSpecYaml(text: string, file: string): Omit<SpecCandidate, 'folder'>[] {
  const yaml = new YamlFile(text, specDialect(text, file));
  return yaml.documents.flatMap((document) => {
    visit(document, { Map: (_key, map) => checkKeys(map, yaml, file) });
    const expanded = yaml.expand(document, (scalar) => scalar.clone() as Scalar);
    const values: YamlValue<Scalar>[] = Array.isArray(expanded) ? expanded : [expanded];
    const nodes = isSeq(document.contents) ? document.contents.items : [document.contents];
    return values.flatMap((value, index) => {
      if (value === null || (isScalar(value) && value.value === null)) return [];
      const root = yaml.resolve(nodes[index]);
      return { file, value: typeBySchema(value), lineOf: (path: (string | number)[]) => yaml.lineOf(root, path) };
    });
  });
}

function specDialect(text: string, file: string): YamlDialect {
  return {
    schema: 'core',
    // Besides the spec's own levels: the document, a list of specs and the innermost scalar.
    maxDepth: MAX_NESTING + 3,
    errorFor: (problem, line) => unreadableFile(file, PROBLEMS[problem], line),
    checkSyntax({ errors, warnings, contents }, lineOf) {
      // Later errors mostly follow from the first.
      const error = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
      const isBareText = isScalar(contents) && contents.value !== null;
      const pasted = error || isBareText ? findPasteMistake(text, PASTE_MISTAKES) : undefined;
      if (pasted) throw unreadableFile(file, pasted.message, pasted.line);
      if (error) throw unreadableFile(file, describeSyntaxError(error), lineOf(error.pos[0]));
    },
  };
}

function describeSyntaxError({ code, message }: YAMLError): string {
  // After a colon the library quotes the source, which may be a secret.
  const cause = code === 'BAD_DQ_ESCAPE' ? 'Invalid escape sequence' : message.replace(/(?<=\w): .*/s, '');
  return [`is not valid YAML or JSON: ${cause}`, SYNTAX_HINTS[code]].filter(Boolean).join('; ');
}

function checkKeys(map: YAMLMap, yaml: YamlFile, file: string): void {
  const refuse = (node: unknown, message: string): Error => unreadableFile(file, message, yaml.lineOf(node ?? map));
  const seen = new Map<string, Scalar>();
  for (const pair of map.items) {
    const key = yaml.resolve(pair.key);
    if (!isScalar(key)) throw refuse(key, 'a key must be text; is a {{ template }} left unfilled?');
    const name = key.source ?? '';
    if (name.startsWith('\u00a0')) throw refuse(key, 'is indented with no-break spaces; type ordinary ones');
    if (seen.has(name)) throw refuse(key, `repeats the key of line ${yaml.lineOf(seen.get(name))}; is a --- missing?`);
    if (!isMergeKey(key)) seen.set(name, key);
    else for (const source of yaml.mergeSources(pair)) if (!isMap(source)) throw refuse(source, PROBLEMS.badMerge);
  }
}
