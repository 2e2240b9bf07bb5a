import type { Contender } from '../contenders/contender.js';
import type { Case, Metric } from './cases.js';
import { hasSetup, type Run } from './results.js';

export interface Spread {
  median: number;
  min: number;
  max: number;
}

export interface Row {
  contender: Contender;
  runs: Run[];
  spreads: Partial<Record<Metric, Spread>>;
}

export interface Summary {
  case: Case;
  cloud: string;
  rows: Row[];
}

export const METRIC_TITLES: Record<Metric, string> = {
  upSeconds: 'Seconds up',
  upRequests: 'Requests up',
  upFirstWrite: 'Seconds to the first create',
  upCloudCpu: "Cloud's CPU up",
  downSeconds: 'Seconds down',
  downRequests: 'Requests down',
  downFirstWrite: 'Seconds to the first delete',
  downCloudCpu: "Cloud's CPU down",
  serversInCloud: 'Servers in the cloud',
  creates: 'Creates sent',
  tries: 'Commands run',
};

/** One summary for each case that has runs, with a row for each contender that has. */
export function summarize(allRuns: Run[], cloud: string, cases: Case[], contenders: Contender[]): Summary[] {
  return cases.flatMap((each) => {
    const comparable = allRuns.filter((run) => hasSetup(run, { cloud, case: each.id, servers: each.servers }));
    const rows = contenders.flatMap((contender) => {
      const runs = comparable.filter((run) => run.contender === contender.id);
      return runs.length > 0 ? [{ contender, runs, spreads: spreadsOf(runs) }] : [];
    });
    return rows.length > 0 ? [{ case: each, cloud, rows }] : [];
  });
}

export function metricsOf({ rows }: Summary): Metric[] {
  return (Object.keys(METRIC_TITLES) as Metric[]).filter((metric) => rows.some(({ spreads }) => spreads[metric]));
}

export function formatFigure(value: number): string {
  return String(Math.round(value * 10) / 10);
}

export function spreadOf(unsorted: number[]): Spread {
  const values = unsorted.toSorted((a, b) => a - b);
  const middle = (values.length - 1) / 2;
  const median = (values[Math.floor(middle)]! + values[Math.ceil(middle)]!) / 2;
  return { median, min: values[0]!, max: values.at(-1)! };
}

function spreadsOf(runs: Run[]): Row['spreads'] {
  const spreads: Row['spreads'] = {};
  for (const metric of Object.keys(METRIC_TITLES) as Metric[]) {
    const values = runs.flatMap(({ figures }) => figures[metric] ?? []);
    if (values.length > 0) spreads[metric] = spreadOf(values);
  }
  return spreads;
}
