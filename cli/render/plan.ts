import type { PlanChange, PlanItem, PlanReport } from '../../client/index.js';
import { describeCause } from '../../model/reasons.js';
import { countGoing, renderDeletions, renderDestruction } from './destruction.js';
import { describeDrift } from './phrases.js';
import { indent, table } from './table.js';
import { colorsFor, escapeControls } from './terminal.js';

const colors = colorsFor(process.stdout);

const EFFECTS: Record<PlanChange['effect'], string> = {
  'in-place': colors.dim('# in place'),
  'new-machine': colors.red('# needs a new machine'),
  'with-new-machine': colors.yellow('# only on a new machine'),
};

export function renderPlan(report: PlanReport): string[] {
  const { items, prune = [] } = report;
  const blocks = [
    ...items.map((item) => [`${colors.bold(item.ref)}  ${describeAction(item)}`, ...indent(planDetails(item))]),
    ...prune.map((deletion) => renderDeletions([deletion], 'to prune', colors)),
  ];
  return [...blocks.flatMap((block) => [...block, '']), summarize(report)];
}

function summarize({ items, prune = [] }: PlanReport): string {
  const sum = (verb: 'create' | 'replace' | 'delete'): number => items.reduce((total, item) => total + item[verb], 0);
  const count = (all: { action: string }[], action: string): number => all.filter((it) => it.action === action).length;
  const deleted = prune.reduce((total, deletion) => total + countGoing(deletion), sum('delete'));
  const counted = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .flatMap(([words, number]) => (number > 0 ? `${number} ${words}` : []))
      .join(', ');
  const specs = counted({
    new: count(items, 'create'),
    changed: count(items, 'update') + count(items, 'replace'),
    'to prune': count(prune, 'delete'),
    refused: count([...items, ...prune], 'refused'),
    'with a problem': items.filter(({ action, problem }) => problem && action !== 'refused').length,
  });
  const machines = counted({ 'to create': sum('create'), 'to replace': sum('replace'), 'to delete': deleted });
  return `${colors.bold('Plan:')} ${specs || 'nothing to apply'}.${machines && ` Machines: ${machines}.`}`;
}

function describeAction(item: PlanItem): string {
  if (item.action === 'refused') return colors.red('refused');
  if (item.imports) return '1 to import';
  if (item.action === 'none') return item.drift ? colors.yellow('drifted') : 'no change';
  const counts = (['create', 'replace', 'delete'] as const).flatMap((verb) =>
    item[verb] > 0 ? `${item[verb]} to ${verb}` : [],
  );
  return counts.length > 0 ? counts.join(', ') : item.action;
}

function describeChange({ key, from, to, effect }: PlanChange): string {
  const [mark, values] =
    from === undefined
      ? [colors.green('+'), describeValue(to)]
      : to === undefined
        ? [colors.red('-'), describeValue(from)]
        : [colors.yellow('~'), `${describeValue(from)} -> ${describeValue(to)}`];
  // A newer worker may know more effects.
  return `${mark} ${key}: ${values}  ${EFFECTS[effect] ?? `# ${effect}`}`;
}

/** The keys of a mapping have not been made printable. */
function describeValue(value: unknown): string {
  return typeof value === 'string' && value !== '' ? value : escapeControls(JSON.stringify(value));
}

function planDetails(item: PlanItem): string[] {
  const { changes = [], resolved, fit, limitedByServerGroup: group, notes, warnings = [], drift = [], problem } = item;
  const lines = [
    ...changes.map(describeChange),
    ...renderDestruction(item, colors),
    ...table(resolved.map(({ key, name, id }) => [colors.dim(key), name, id === name ? '' : id])),
    ...notes,
    ...drift.map((each) => `${colors.yellow('Drift')} of ${each.ref}: ${describeDrift(each)}`),
    ...warnings.map((warning) => `${colors.yellow('Warning')}: ${warning}`),
  ];
  if (fit) {
    const room = `${fit.fits} of ${fit.wanted} fit`;
    const limits = [...fit.limitedBy, ...(group ? [`the size of server group ${group}`] : [])];
    lines.push(fit.fits < fit.wanted ? colors.yellow(`${room}, limited by ${limits.join(' and ')}`) : room);
  }
  if (problem) lines.push(`${colors.red(problem.reason)}: ${describeCause(problem)}`, problem.remedy);
  return lines;
}
