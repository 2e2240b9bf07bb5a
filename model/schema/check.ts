import type { Spec } from '../spec.js';
import { defaultMessage, describeIssues, type SpecIssue } from './issues.js';
import { valueAt, type Path } from './shape.js';
import { anySpec } from './spec.js';

export type { SpecIssue };
export type SpecCheck = { ok: true; spec: Spec } | { ok: false; issues: SpecIssue[] };

/** Real specs reach six levels. The limit also stops an object that contains itself. */
export const MAX_NESTING = 32;
export const USER_DATA_PATHS: readonly Path[] = [['userData'], ['server', 'userData']];
/** The keys under `userData` that name a file. */
export const FILE_KEYS = ['file', 'templateFile'] as const;

/** Checks a spec as a workflow takes it: with any file of user data already replaced by its text. */
export function checkSpec(input: unknown): SpecCheck {
  if (isDeeperThan(MAX_NESTING, input)) {
    return { ok: false, issues: [{ path: [], message: `is nested more than ${MAX_NESTING} levels deep` }] };
  }
  const dropped = protoKeyIn(input);
  if (dropped) return { ok: false, issues: [{ path: dropped, message: 'cannot be a key; choose another name' }] };
  const result = anySpec.safeParse(input, { error: defaultMessage });
  if (!result.success) return { ok: false, issues: describeIssues(result.error.issues, input) };

  const unread = USER_DATA_PATHS.find((path) => FILE_KEYS.some((key) => valueAt(result.data, [...path, key])));
  if (!unread) return { ok: true, spec: result.data as Spec };
  const message = 'names a file, which only muster apply and the SDK can read: give the text itself';
  return { ok: false, issues: [{ path: unread, message }] };
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(levels - 1, item));
}

/** zod leaves a key `__proto__` out of its result, and reports no issue. */
function protoKeyIn(value: unknown): Path | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const below = key === '__proto__' ? [] : protoKeyIn(item);
    if (below) return [key, ...below];
  }
  return undefined;
}
