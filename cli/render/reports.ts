import type { DoctorReport, OrphanReport, QuotaReport } from '../../client/index.js';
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
