/** Muster, the floor, OpenTofu and openstacksdk on the same work, through the counting proxy. See docs/benchmarks.md. */
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { loadavg, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onLab, startTestCloud } from '../test/support/cloud.js';
import type { Contender, Driver } from './contenders/contender.js';
import { floor, leanFloor } from './contenders/floor.js';
import { muster } from './contenders/muster.js';
import { openstacksdk } from './contenders/openstacksdk.js';
import { opentofu } from './contenders/opentofu.js';
import { type Case, CASES, type Figures } from './peers/cases.js';
import { chart } from './peers/chart.js';
import { assignCores, releaseCores } from './peers/cores.js';
import { parseOptions } from './peers/options.js';
import { report } from './peers/report.js';
import { describeMachine, hasSetup, loadRuns, type Run, saveRuns } from './peers/results.js';
import { summarize } from './peers/summary.js';
import { killAllPrograms } from './programs.js';

const CONTENDERS = [floor, leanFloor, opentofu(10), opentofu(40), openstacksdk, muster];

const options = parseOptions(CONTENDERS, CASES);
const cloudName = onLab ? 'lab' : `simulator, ${options.bootMs} ms to boot`;
const sized = (each: Case): Case => ({ ...each, servers: options.servers ?? each.servers });

const interruption = new AbortController();
const interrupted = new Promise<never>((_, reject) => {
  interruption.signal.addEventListener('abort', () => reject(new Error('Interrupted')));
});
interrupted.catch(() => (process.exitCode = 130));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort());
process.on('exit', killAllPrograms);

if (options.runs > 0) await runAll((options.cases ?? CASES).map(sized), options.only ?? CONTENDERS);
if (options.runs > 0 && onLab) await releaseCores();
await publish();
process.exit(); // an interrupted case may still be waiting for something

async function runAll(cases: Case[], contenders: Contender[]): Promise<void> {
  const versions = new Map<Contender, string>();
  for (const contender of contenders) versions.set(contender, await contender.install());

  for (const each of cases) {
    if (onLab) await assignCores(each.cores);
    const takingPart = contenders.filter(({ id }) => options.only ?? each.only?.includes(id) ?? true);
    const replaced = new Set<Contender>();
    for (let round = 0; round < options.runs; round++) {
      // Taking turns, each round from another start, spreads the cloud's drift over all of them.
      for (const contender of rotated(takingPart, round)) {
        if (interruption.signal.aborted) return;
        const setup = { cloud: cloudName, case: each.id, servers: each.servers };
        const isSameKind = (run: Run): boolean => hasSetup(run, setup) && run.contender === contender.id;
        const saved = await loadRuns(options.results);
        if (options.resume && saved.filter(isSameKind).length > round) continue;

        const conditions = { machine: describeMachine(), startedAt: new Date().toISOString(), load: loadavg()[0]! };
        const figures = await measureAndLog(each, contender, `${each.id} ${round + 1}/${options.runs}`);
        if (!figures) continue;
        const kept = options.resume || replaced.has(contender) ? saved : saved.filter((run) => !isSameKind(run));
        const run = { ...setup, contender: contender.id, version: versions.get(contender)!, ...conditions, figures };
        await saveRuns(options.results, [...kept, run]);
        replaced.add(contender);
      }
    }
  }
}

/** One failed run fails the command, but doesn't cost the others their turn. */
async function measureAndLog(each: Case, contender: Contender, step: string): Promise<Figures | undefined> {
  try {
    const figures = await measure(each, contender);
    console.error(`${step} ${contender.id}: ${JSON.stringify(figures)}`);
    return figures;
  } catch (error) {
    console.error(`${step} ${contender.id}: ${String(error)}`);
    process.exitCode ??= 1;
    return undefined;
  }
}

/** Each run has a project, a proxy and a folder of its own. */
async function measure(each: Case, contender: Contender): Promise<Figures> {
  const cloud = await startTestCloud({
    keepBodies: false,
    quota: { ports: -1 },
    simulator: { bootMs: options.bootMs },
  });
  const folder = await mkdtemp(join(tmpdir(), 'muster-bench-'));
  const work = { cloud, folder, servers: each.servers, networked: each.networked };
  let driver: Driver | undefined;
  try {
    driver = await contender.prepare(work);
    return await Promise.race([each.measure(driver, work), interrupted]);
  } finally {
    await driver?.close().catch((error: unknown) => console.error(String(error)));
    await Promise.all([cloud.close(), rm(folder, { recursive: true, force: true })]);
  }
}

/** Reports all saved runs on this cloud and of this size, also those of earlier commands. */
async function publish(): Promise<void> {
  const summaries = summarize(await loadRuns(options.results), cloudName, CASES.map(sized), CONTENDERS);
  if (summaries.length === 0) return console.error(`${options.results} has no runs of this size on: ${cloudName}`);
  console.log(report(summaries));
  await mkdir(dirname(options.chart), { recursive: true });
  await writeFile(options.chart, chart(summaries));
}

function rotated<Item>(items: Item[], steps: number): Item[] {
  return items.map((_, index) => items[(index + steps) % items.length]!);
}
