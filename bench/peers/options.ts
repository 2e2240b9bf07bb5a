import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError } from 'commander';
import type { Contender } from '../contenders/contender.js';
import type { Case } from './cases.js';

export interface Options {
  runs: number;
  servers?: number;
  only?: Contender[];
  cases?: Case[];
  resume?: boolean;
  bootMs: number;
  results: string;
  chart: string;
}

const inProject = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export function parseOptions(contenders: Contender[], cases: Case[]): Options {
  return new Command('peers')
    .description('Measures Muster and its peers on the same work: on the lab under run-suite, else on the simulator.')
    .option('--runs <n>', 'runs of each contender in each case; 0 only reports the saved ones', atLeast(0), 3)
    .option('--servers <n>', 'servers in every case (default: 40 for speed and shared, 20 for the others)', atLeast(1))
    .option('--only <ids>', `some of ${idsOf(contenders)}`, someOf(contenders))
    .option('--cases <ids>', `some of ${idsOf(cases)}`, someOf(cases))
    .option('--resume', 'count the saved runs towards --runs instead of replacing them')
    .option('--boot-ms <n>', "the simulator's boot time", atLeast(0), 60_000)
    .option('--results <file>', 'where runs are saved', inProject('bench/results/peers.json'))
    .option('--chart <file>', 'where the chart is drawn', inProject('docs/images/peers.svg'))
    .parse()
    .opts<Options>();
}

function idsOf(choices: { id: string }[]): string {
  return choices.map(({ id }) => id).join(',');
}

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least)
      throw new InvalidArgumentError(`Give a whole number from ${least}.`);
    return Number(text);
  };
}

function someOf<Choice extends { id: string }>(choices: Choice[]): (text: string) => Choice[] {
  return (text) =>
    [...new Set(text.split(','))].map((id) => {
      const choice = choices.find((each) => each.id === id);
      if (!choice) throw new InvalidArgumentError(`Choose from ${idsOf(choices)}.`);
      return choice;
    });
}
