import { formatIssue } from '../../model/spec-issue.js';
import { MusterError, type SpecProblem } from '../errors.js';

/** The first problem often causes the rest, and more lines would scroll it off the screen. */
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

/** A problem with the file itself, found before any spec could be checked. */
export function unreadableFile(file: string, message: string, line?: number): MusterError {
  return invalidSpec([{ file, line, path: [], message }]);
}
