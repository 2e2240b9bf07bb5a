import type { z } from 'zod';
import { KINDS } from '../ref.js';
import { keysOf, shapesUnder, specShapes, valueAt, type Path, type Shape } from './shape.js';
import { explainUnknownKey, nearest } from './unknown-key.js';

export interface SpecIssue {
  path: (string | number)[];
  /** Never quotes the value, which may be a secret. */
  message: string;
}

type ZodIssue = z.core.$ZodIssue;
type Finding = SpecIssue & { meant?: Path };

const MISSING = 'is missing';
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys',
};

/** Messages for the rules that have no message of their own in the schemas. */
export function defaultMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
  if (issue.code !== 'too_big' && issue.code !== 'too_small') return undefined;
  const bound = issue.code === 'too_big' ? `at most ${issue.maximum}` : `at least ${issue.minimum}`;
  if (issue.origin === 'array') return `must have ${bound} items`;
  return `must be ${bound}${issue.origin === 'string' ? ' characters' : ''}`;
}

/** Turns zod's issues with `input` into one plain sentence for each mistake. */
export function describeIssues(issues: ZodIssue[], input: unknown): SpecIssue[] {
  const findings = issues.flatMap((issue) => findingsOf(issue, [], input)).map((found) => hideValueInKey(found, input));
  // A misspelt key also leaves the right key missing, and may break a rule of its parent. That is one mistake.
  const meant = new Set(findings.flatMap((finding) => finding.meant?.join('.') ?? []));
  if (meant.has('scaling')) meant.add('replicas');
  const parents = new Set(findings.flatMap((finding) => finding.meant?.slice(0, -1).join('.') ?? []));
  return findings
    .filter(({ path, message }) => !(message === MISSING && meant.has(path.join('.'))) && !parents.has(path.join('.')))
    .map(({ path, message }) => ({ path, message }));
}

function findingsOf(issue: ZodIssue, base: Path, input: unknown): Finding[] {
  const path = [...base, ...(issue.path as Path)];
  const kind = valueAt(input, ['kind']);
  const value = valueAt(input, path);
  const wrongType = (): Finding[] => [
    { path, message: typeMessage(value, path.reduce(shapesUnder, specShapes(kind))) },
  ];

  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => unknownKey(key, path, kind));
    case 'invalid_key':
      return issue.issues.map(({ message }) => ({ path, message: `this key ${message}` }));
    case 'invalid_type':
      return wrongType();
    case 'invalid_value':
      return [{ path, message: value === undefined ? MISSING : issue.message }];
    case 'invalid_union': {
      if (path.length === 1 && path[0] === 'kind') return [kindFinding(input, issue.message)];
      const branch = closestBranch(issue.errors, value, keysOf(path.reduce(shapesUnder, specShapes(kind))));
      return branch?.flatMap((inner) => findingsOf(inner, path, input)) ?? wrongType();
    }
    default:
      return [{ path, message: issue.message }];
  }
}

function unknownKey(key: string, parent: Path, kind: unknown): Finding {
  const { message, meant } = explainUnknownKey(key, parent, kind);
  return { path: [...parent, key], message, meant: meant === undefined ? undefined : [...parent, meant] };
}

/** `{password:hunter2}` parses as one key without a value, and the path would give that secret away. */
function hideValueInKey(finding: Finding, input: unknown): Finding {
  const [, start] = /^([^:=\s]*)[:=\s]/.exec(String(finding.path.at(-1))) ?? [];
  if (start === undefined || valueAt(input, finding.path) !== null) return finding;
  return { path: [...finding.path.slice(0, -1), start], message: 'needs a colon, a space and then its value' };
}

function kindFinding(input: unknown, rule: string): Finding {
  const kind = valueAt(input, ['kind']);
  if (kind === undefined) {
    const typo = Object.keys(input as object).find((key) => nearest(key, ['kind']));
    return typo ? unknownKey(typo, [], kind) : { path: ['kind'], message: `${MISSING}; it ${rule}` };
  }
  const meant = typeof kind === 'string' ? nearest(kind, KINDS) : undefined;
  return { path: ['kind'], message: meant ? `${rule}; did you mean ${meant}?` : rule };
}

/** The issues of the union's member that the writer seems to have had in mind. */
function closestBranch(branches: ZodIssue[][], value: unknown, validKeys: string[]): ZodIssue[] | undefined {
  const isEmptyMap = typeof value === 'object' && value !== null && Object.keys(value).length === 0;
  const rightType = branches.filter(
    (issues) => !issues.some(({ code, path }) => path.length === 0 && /^invalid_(type|union)$/.test(code)),
  );
  if (isEmptyMap && rightType.length > 1) return undefined;
  const meant = Object.keys(typeof value === 'object' ? (value ?? {}) : {}).map((key) => nearest(key, validKeys));
  const issueCount = (issues: ZodIssue[]): number =>
    issues.filter(({ path }) => !meant.includes(String(path[0]))).length;
  return rightType.sort((a, b) => issueCount(a) - issueCount(b))[0];
}

function typeMessage(value: unknown, shapes: Shape[]): string {
  if (value === undefined) return MISSING;
  const forms = shapes.flatMap((shape) => {
    const all = keysOf([shape]);
    const keys = all.length > 3 ? (shape.required ?? all) : all;
    const isSmallMap = shapes.length > 1 && keys.length > 0 && keys.length <= 3;
    return isSmallMap ? `{${keys.map((key) => `${key}: ...`).join(', ')}}` : (TYPE_NAMES[String(shape.type)] ?? []);
  });
  const wanted = `must be ${[...new Set(forms)].join(' or ') || 'of another type'}`;
  if (value === null) return `has no value; it ${wanted}`;
  return forms.join() === TYPE_NAMES.array && typeof value === 'string' ? `${wanted}: put it in [ ]` : wanted;
}
