import type { SpecIssue } from './schema/issues.js';

export function formatIssue({ path, message }: SpecIssue): string {
  return `${path.join('.') || 'the spec'}: ${message}`;
}
