import { checkSpec as check } from '../model/schema/check.js';
import { formatIssue } from '../model/spec-issue.js';
import type { Spec } from '../model/spec.js';

/** What is wrong with a spec that may have been typed into the Temporal UI. */
export function checkSpec(input: unknown, kind: Spec['kind']): Promise<string[]> {
  const result = check(input);
  if (!result.ok) return Promise.resolve(result.issues.map(formatIssue));
  return Promise.resolve(result.spec.kind === kind ? [] : [`kind: must be ${kind} for this workflow type`]);
}
