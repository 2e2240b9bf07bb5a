import { bootMacOf } from '../../model/mac-address.js';
import { parseMemberName, refOf } from '../../model/ref.js';
import type { SpecIssue } from '../../model/schema/check.js';
import type { Path } from '../../model/schema/shape.js';
import type { Spec } from '../../model/spec.js';
import type { SpecProblem } from '../errors.js';
import { invalidSpec, placeOf } from './problems.js';

/** A value that is yet to be checked as a spec, and where it came from. */
export interface SpecCandidate {
  value: unknown;
  file: string;
  /** Where its `userData: {file}` is looked for. */
  folder: string;
  lineOf?(path: Path): number;
}

interface ValidSpec {
  spec: Spec;
  from: SpecCandidate;
}

/** Checks each spec, and all of them against each other. Throws one error with every problem. */
export async function validate(candidates: SpecCandidate[], earlier: SpecProblem[] = []): Promise<Spec[]> {
  // Loaded on first use, as building the schemas would slow every command that has no spec. Neither module throws a
  // MusterError: some loaders give a dynamic import its own copy of that class.
  const [{ checkSpec }, { inlineUserData }] = await Promise.all([
    import('../../model/schema/check.js'),
    import('./user-data.js'),
  ]);
  const problems = [...earlier];
  const valid: ValidSpec[] = [];
  for (const from of candidates) {
    const { value, issues } = await inlineUserData(from.value, from.folder);
    const check = checkSpec(value);
    if (check.ok) valid.push({ spec: check.spec, from });
    const found = [...issues, ...(check.ok ? [] : check.issues)].map((issue) => locate(from, issue));
    for (const problem of found.sort((a, b) => (a.line ?? 0) - (b.line ?? 0))) problems.push(problem);
  }
  const all = problems.concat(
    duplicates(valid, 'name', refOf),
    duplicates(valid, 'bootMac', (spec) => (spec.kind === 'Host' ? bootMacOf(spec) : undefined)),
    duplicates(valid, 'existing', (spec) => (spec.kind === 'Server' ? spec.existing?.toLowerCase() : undefined)),
    memberNameClashes(valid),
  );
  if (all.length > 0) throw invalidSpec(all);
  return valid.map(({ spec }) => spec);
}

export function validateObjects(specs: Spec | readonly Spec[]): Promise<Spec[]> {
  return validate([specs].flat().map((value, index) => ({ value, file: `spec ${index + 1}`, folder: process.cwd() })));
}

function locate(from: SpecCandidate, { path, message }: SpecIssue): SpecProblem {
  const subject = path.length > 0 ? '' : 'the spec ';
  return { file: from.file, line: from.lineOf?.(path), path, message: subject + message };
}

function duplicates(valid: ValidSpec[], key: string, identify: (spec: Spec) => string | undefined): SpecProblem[] {
  const firsts = new Map<string, ValidSpec>();
  return valid.flatMap((entry) => {
    const identity = identify(entry.spec);
    if (identity === undefined) return [];
    const first = firsts.get(identity);
    if (!first) {
      firsts.set(identity, entry);
      return [];
    }
    const place = placeOf({ file: first.from.file, line: first.from.lineOf?.([key]) });
    return locate(entry.from, { path: [key], message: `is already taken by ${refOf(first.spec)} at ${place}` });
  });
}

function memberNameClashes(valid: ValidSpec[]): SpecProblem[] {
  const pools = new Set(valid.flatMap(({ spec }) => (spec.kind === 'Pool' ? spec.name : [])));
  return valid.flatMap(({ spec, from }) => {
    const pool = spec.kind === 'Server' ? parseMemberName(spec.name)?.pool : undefined;
    if (pool === undefined || !pools.has(pool)) return [];
    return locate(from, { path: ['name'], message: `is one that pool/${pool} gives its members; choose another` });
  });
}
