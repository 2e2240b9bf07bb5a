import { formatIssue } from '../../model/schema/check.js';
import { MusterError, type SpecProblem } from '../errors.js';

/** More would scroll the first, which is often the cause of the rest, off the screen. */
const MAX_SHOWN = 20;

export function placeOf({ file, line }: Pick<SpecProblem, 'file' | 'line'>): string {
  return line === undefined ? file : `${file}:${line}`;
}

export function invalidSpec(problems: SpecProblem[]): MusterError {
  const lines = problems
    .slice(0, MAX_SHOWN)
    .map((problem) => `${placeOf(problem)}: ${problem.path.length > 0 ? formatIssue(problem) : problem.message}`);
  if (problems.length > MAX_SHOWN) lines.push(`and ${problems.length - MAX_SHOWN} more`);
  return new MusterError('InvalidSpec', lines.join('\n'), 'Correct this and try again; nothing was started.', {
    problems,
  });
}

/** A file that cannot be read as far as its specs. */
export function unreadable(file: string, message: string, line?: number): MusterError {
  return invalidSpec([{ file, line, path: [], message }]);
}
