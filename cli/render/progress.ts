import type { MusterError } from '../../client/index.js';
import type { AnyStatus } from '../../model/status.js';
import { ChangeLog, describeOutage } from './change-log.js';
import { describeProblem, detailOf, fromNow, phaseOf, wholeSeconds } from './phrases.js';
import { openScreen } from './screen.js';
import { indent, table } from './table.js';
import { canRedraw, colorsFor, sanitized } from './terminal.js';

export interface Display<T> {
  update: (value: T) => void;
  outage: (error: MusterError) => void;
  stop: () => void;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const BAR_WIDTH = 20;
const colors = colorsFor(process.stderr);

/** The progress of a wait, on standard error: redrawn on a terminal, and in plain lines elsewhere. */
export function startProgress(refs: string[], hint = 'Ctrl-C stops watching, not the work.'): Display<AnyStatus> {
  if (!canRedraw(process.stderr)) {
    const log = new ChangeLog(process.stderr);
    return { update: (status) => log.update(sanitized(status)), outage: (error) => log.outage(error), stop() {} };
  }
  const startedAtMs = Date.now();
  const statuses = new Map<string, AnyStatus>();
  let outage: string | undefined;
  const screen = openScreen(process.stderr, (tick) => {
    const done = [...statuses.values()].filter(isDone).length;
    const count = refs.length > 1 ? `${done} of ${refs.length} done, ` : '';
    const heading = `${count}${wholeSeconds(Date.now() - startedAtMs)}. ${hint}`;
    return [
      `${colors.cyan(SPINNER[tick % SPINNER.length])} ${colors.dim(heading)}`,
      ...(outage ? [colors.yellow(outage)] : []),
      ...renderRows([...statuses.values()]),
    ];
  });
  return {
    update(status) {
      outage = undefined;
      statuses.set(status.ref, sanitized(status));
    },
    outage: (error) => (outage = describeOutage(error)),
    stop: () => screen.close('wipe'),
  };
}

function isDone({ phase }: AnyStatus): boolean {
  return phase === 'Ready' || phase === 'Deleted';
}

/** Problems come first and what is done last, as a short terminal cuts off the end. */
function renderRows(statuses: AnyStatus[]): string[] {
  const rank = (status: AnyStatus): number => (status.problem ? 0 : isDone(status) ? 2 : 1);
  const sorted = statuses.sort((a, b) => rank(a) - rank(b));
  const lines = table(sorted.map((status) => [status.ref, phaseOf(status, colors), barOf(status) + detailOf(status)]));
  return sorted.flatMap(({ problem }, row) => {
    if (!problem) return lines[row] ?? [];
    const next = problem.nextAttemptAt ? `Next attempt ${fromNow(problem.nextAttemptAt)}. ` : '';
    return [lines[row] ?? '', ...indent([colors.yellow(describeProblem(problem)), colors.dim(next + problem.remedy)])];
  });
}

function barOf({ replicas, deleting }: AnyStatus): string {
  if (!replicas?.wanted || deleting) return '';
  const filled = Math.floor(BAR_WIDTH * Math.min(1, replicas.ready / replicas.wanted));
  return `${colors.green('█'.repeat(filled))}${colors.dim('░'.repeat(BAR_WIDTH - filled))} `;
}
