import type { Metric } from './cases.js';
import { formatFigure, METRIC_TITLES, metricsOf, type Row, type Spread, type Summary } from './summary.js';

const FLOORS = ['floor', 'lean-floor'];
/** Times are set against the faster floor, and requests against OpenTofu as it comes. */
const BASELINES: Partial<Record<Metric, string[]>> = {
  upSeconds: FLOORS,
  downSeconds: FLOORS,
  upRequests: ['opentofu-10'],
  downRequests: ['opentofu-10'],
};

/** Markdown, to read in a terminal or paste into the docs. */
export function report(summaries: Summary[]): string {
  const runs = summaries.flatMap(({ rows }) => rows.flatMap((row) => row.runs));
  const distinct = (values: string[]): string => [...new Set(values)].join('; ');
  return [
    ...summaries.map(section),
    "Each figure is a median (least–most). × compares times with the faster floor's, and requests with OpenTofu's at parallelism 10.",
    `Versions: ${distinct(runs.map((run) => run.version))}.\nMachine: ${distinct(runs.map((run) => run.machine))}.`,
  ].join('\n\n');
}

function section(summary: Summary): string {
  const { title, servers, networked } = summary.case;
  const metrics = metricsOf(summary);
  const cell = ({ spreads }: Row, metric: Metric): string => {
    const [baseline] = summary.rows
      .flatMap((row) => (BASELINES[metric]?.includes(row.contender.id) && row.spreads[metric]) || [])
      .sort((a, b) => a.median - b.median);
    return spreads[metric] ? describe(spreads[metric], baseline) : '';
  };
  const header = ['', 'Runs', ...metrics.map((metric) => METRIC_TITLES[metric])];
  const rows = summary.rows.map((row) => [
    row.contender.label,
    String(row.runs.length),
    ...metrics.map((metric) => cell(row, metric)),
  ]);
  return `### ${title}: ${servers} servers ${networked ? 'with' : 'without'} a network (${summary.cloud})\n\n${table(header, rows)}`;
}

function describe({ median, min, max }: Spread, baseline?: Spread): string {
  const range = min === max ? '' : ` (${formatFigure(min)}–${formatFigure(max)})`;
  const ratio = baseline ? `, ${(median / baseline.median).toFixed(2)}×` : '';
  return formatFigure(median) + range + ratio;
}

function table(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]!.length)));
  const line = (cells: string[]): string => `| ${cells.map((cell, i) => cell.padEnd(widths[i]!)).join(' | ')} |`;
  return [header, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}
