import { describeCause } from '../../model/reasons.js';
import type { DoctorReport, OrphanReport, PlanItem, PlanReport, QuotaReport } from '../../client/index.js';
import { describeDrift } from './phrases.js';
import { indent, table } from './table.js';
import { colorsFor } from './terminal.js';

const colors = colorsFor(process.stdout);

export function renderQuota({ cloud, waiting, ...lines }: QuotaReport): string[] {
  const rows = Object.entries(lines).map(([dimension, { limit, used, reserved }]) =>
    [dimension, limit ?? 'unlimited', used, reserved, limit === null ? '-' : Math.max(0, limit - used - reserved)].map(
      String,
    ),
  );
  const queue = waiting > 0 ? [`${waiting} waiting for room in ${cloud}`] : [];
  return [...table([['RESOURCE', 'LIMIT', 'USED', 'RESERVED', 'FREE'].map(colors.dim), ...rows]), ...queue];
}

export function renderOrphans({ orphans, ports = [], kept = [] }: OrphanReport): string[] {
  const volumes = table(kept.map(({ name, id, note = '' }) => [name, id, note]));
  const keptLines = kept.length > 0 ? ['Kept data volumes, which Muster never deletes:', ...indent(volumes)] : [];
  if (orphans.length + ports.length === 0) return keptLines;
  const rows = [...orphans, ...ports].map(({ kind, name, id, owner, deleted, note = '' }) => [
    kind,
    name,
    id,
    owner,
    deleted ? 'deleted' : note,
  ]);
  return [...table([['KIND', 'NAME', 'ID', 'WAS OF'].map(colors.dim), ...rows]), ...keptLines];
}

export function renderDoctor({ checks }: DoctorReport): string[] {
  const paint = { ok: colors.green, failed: colors.red, absent: colors.yellow };
  return table(
    checks.flatMap(({ name, outcome, detail, remedy }) => [
      [paint[outcome](outcome), name, detail],
      ...(remedy ? [['', '', remedy]] : []),
    ]),
  );
}

export function renderPlan({ items }: PlanReport): string[] {
  return items.flatMap((item) => [`${colors.bold(item.ref)}  ${describeAction(item)}`, ...indent(planDetails(item))]);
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

function planDetails({
  resolved,
  fit,
  limitedByServerGroup: group,
  notes,
  warnings = [],
  drift = [],
  problem,
}: PlanItem): string[] {
  const lines = [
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
