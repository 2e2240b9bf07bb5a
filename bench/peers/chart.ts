import type { Metric } from './cases.js';
import { formatFigure, METRIC_TITLES, metricsOf, type Row, type Summary } from './summary.js';

interface Panel {
  title: string;
  metric: Metric;
  rows: Row[];
}

const CHARTED: Metric[] = ['upSeconds', 'upRequests', 'downSeconds', 'downRequests', 'serversInCloud'];
const COLUMNS = 2;
const [MARGIN, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TITLE_HEIGHT] = [20, 450, 175, 215, 22, 46];
const COLORS = { ours: '#0969da', others: '#afb8c1', text: '#1f2328' };

/** An SVG with a panel of bars for each figure. It has its own background, so it also reads on a dark page. */
export function chart(summaries: Summary[]): string {
  const panels = summaries.flatMap(panelsOf);
  const panelHeight = TITLE_HEIGHT + ROW_HEIGHT * Math.max(...panels.map(({ rows }) => rows.length));
  const width = 2 * MARGIN + COLUMNS * PANEL_WIDTH;
  const height = 2 * MARGIN + Math.ceil(panels.length / COLUMNS) * panelHeight;
  const drawn = panels.map((panel, index) => {
    const [x, y] = [MARGIN + (index % COLUMNS) * PANEL_WIDTH, MARGIN + Math.floor(index / COLUMNS) * panelHeight];
    return `<g transform="translate(${x} ${y})">\n${drawPanel(panel)}\n</g>`;
  });
  const caption = `Shorter is better. Bars are medians; lines span the runs. Cloud: ${summaries[0]?.cloud}.`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img" font-family="sans-serif" font-size="13" fill="${COLORS.text}">`,
    '<title>Muster and its peers on the same work</title>',
    `<rect width="${width}" height="${height}" fill="white"/>`,
    ...drawn,
    `<text x="${MARGIN}" y="${height - MARGIN}" font-size="12">${caption}</text>`,
    '</svg>\n',
  ].join('\n');
}

function panelsOf(summary: Summary): Panel[] {
  const { title, servers, cores } = summary.case;
  const titleOf = (metric: Metric): string =>
    metric === 'serversInCloud'
      ? `${title}: servers, of ${servers} wanted`
      : `${METRIC_TITLES[metric]}, ${servers} servers, ${cores} cores`;
  return metricsOf(summary)
    .filter((metric) => CHARTED.includes(metric))
    .map((metric) => ({ title: titleOf(metric), metric, rows: summary.rows }));
}

function drawPanel({ title, metric, rows }: Panel): string {
  const longest = Math.max(1, ...rows.map(({ spreads }) => spreads[metric]?.max ?? 0));
  const lengthOf = (value: number): number => Math.round((value / longest) * BAR_WIDTH);
  const bars = rows.flatMap(({ contender, spreads }, index) => {
    if (!spreads[metric]) return [];
    const { median, min, max } = spreads[metric];
    const color = contender.id === 'muster' ? COLORS.ours : COLORS.others;
    return [
      `<g transform="translate(${LABEL_WIDTH} ${(index + 1) * ROW_HEIGHT})">`,
      `<text x="-8" y="12" text-anchor="end">${contender.label}</text>`,
      `<rect width="${lengthOf(median)}" height="16" fill="${color}"/>`,
      `<path d="M${lengthOf(min)} 8H${lengthOf(max)}" stroke="${COLORS.text}"/>`,
      `<text x="${lengthOf(max) + 6}" y="12">${formatFigure(median)}</text>`,
      '</g>',
    ].join('');
  });
  return [`<text y="12" font-weight="bold">${title}</text>`, ...bars].join('\n');
}
