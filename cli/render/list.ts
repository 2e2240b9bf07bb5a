// The table of `muster get`. On a narrow terminal it gives up columns and wraps the details, but never cuts an address.
import stringWidth from 'string-width';
import type { LeaseStatus, Listed } from '../../client/index.js';
import { ageOf, describeLabels, listedDetailOf, phaseOf } from './phrases.js';
import { indent, table, truncate, wrap } from './table.js';
import { colorsFor } from './terminal.js';

const colors = colorsFor(process.stdout);

type Row = Listed | LeaseStatus;

interface Column {
  heading: string;
  cells: string[];
}

const GAP = 2;
/** Columns are given up until this much is left for the details: "20 of 20 ready, 3 outdated" fits. */
const DETAIL_WIDTH = 26;
const NAME_WIDTH = 24;

/** A pipe or a file gets every column, and one line for each resource. */
export function widthFor({ wide }: { wide?: boolean }): number {
  return (!wide && process.stdout.isTTY && process.stdout.columns) || Infinity;
}

export function renderList(listed: Row[], width = Infinity): string[] {
  if (listed.length === 0) return [];
  const details = listed.map(listedDetailOf);
  const room = details.some(Boolean) ? Math.min(widest(['DETAIL', ...details]), DETAIL_WIDTH) : 0;
  const fits = (columns: Column[]): boolean => widthOf(columns) + room <= width;

  const whole = columnsOf(listed, (name) => name);
  let columns = fits(whole) ? whole : columnsOf(listed, (name) => truncate(name, NAME_WIDTH));
  for (const heading of givenUpInTurn(listed))
    if (!fits(columns)) columns = columns.filter((it) => it.heading !== heading);

  const [heading = '', ...rows] = table([
    columns.map((column) => colors.dim(column.heading)),
    ...listed.map((_row, index) => columns.map(({ cells }) => cells[index] ?? '')),
  ]);
  const layout = { start: widthOf(columns), width };
  const hidden = whole.map((column) => column.heading).filter((name) => !columns.some((it) => it.heading === name));
  return [
    ...withDetail(heading, room > 0 ? colors.dim('DETAIL') : '', layout),
    ...rows.flatMap((row, index) => withDetail(row, details[index] ?? '', layout)),
    ...(hidden.length > 0 ? [colors.dim(`Add --wide for ${hidden.join(', ')}.`)] : []),
  ];
}

function givenUpInTurn(listed: Row[]): string[] {
  const isOneCloud = new Set(listed.map(({ cloud }) => cloud)).size === 1;
  return ['LABELS', ...(isOneCloud ? ['CLOUD'] : []), 'ZONE', 'IMAGE', 'FLAVOR', 'AGE', 'CLOUD'];
}

/** Details that cannot be wrapped into their column, as with an IPv6 address, go under the row. */
function withDetail(row: string, detail: string, { start, width }: { start: number; width: number }): string[] {
  const [first = '', ...rest] = wrap(detail, width - start);
  if (widest([first, ...rest]) > width - start) return [row, ...indent(wrap(detail, width - GAP))];
  const firstLine = `${row}${' '.repeat(start - stringWidth(row))}${first}`.trimEnd();
  return [firstLine, ...rest.map((line) => ' '.repeat(start) + line)];
}

/** Leaves out a column that has nothing to say. */
function columnsOf(listed: Row[], shorten: (name: string) => string): Column[] {
  const readers: Record<string, (row: Row) => string | undefined> = {
    REF: ({ ref }) => ref,
    CLOUD: ({ cloud }) => shorten(cloud),
    PHASE: (row) => phaseOf(row, colors),
    REASON: (row) => (row.kind === 'Lease' ? row.problem?.reason : row.reason),
    AGE: ({ createdAt }) => createdAt && ageOf(createdAt),
    IMAGE: ({ image }) => image && shorten(image),
    FLAVOR: ({ flavor }) => flavor && shorten(flavor),
    ZONE: ({ zone }) => zone && shorten(zone),
    LABELS: ({ labels }) => describeLabels(labels),
  };
  return Object.entries(readers).flatMap(([heading, read]) => {
    const cells = listed.map((row) => read(row) ?? '');
    return cells.some(Boolean) ? { heading, cells: cells.map((cell) => cell || '-') } : [];
  });
}

function widthOf(columns: Column[]): number {
  return columns.reduce((sum, { heading, cells }) => sum + widest([heading, ...cells]) + GAP, 0);
}

function widest(texts: string[]): number {
  return [...new Set(texts)].reduce((most, text) => Math.max(most, stringWidth(text)), 0);
}
