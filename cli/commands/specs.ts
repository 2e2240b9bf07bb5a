import { loadSpecs, MusterError, type Applied, type Consent, type Status } from '../../client/index.js';
import { EXIT } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { renderPlan } from '../render/reports.js';
import { renderOutcomes } from '../render/status.js';
import { printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

interface SpecFlags extends Consent {
  file: string[];
  json?: boolean;
}

export async function apply(flags: SpecFlags & WaitFlags): Promise<void> {
  const specs = await load(flags);
  await withMuster(async (muster) => {
    const printOutcomes = (applied: Applied[], statuses?: Map<string, Status>): void =>
      printResult(
        flags,
        applied.map((each) => ({ ...each, status: statuses?.get(each.ref) })),
        renderOutcomes,
      );

    const applied = await muster.apply(specs, flags).catch((error: unknown) => {
      if (error instanceof MusterError && error.details.applied?.length) printOutcomes(error.details.applied);
      throw error;
    });
    if (flags.detach) return printOutcomes(applied);
    const refs = applied.map(({ ref }) => ref);
    await followAll(muster, refs, { goal: 'ready', timeout: flags.timeout }, (statuses) =>
      printOutcomes(applied, statuses),
    );
  });
}

export async function plan(flags: SpecFlags): Promise<void> {
  const specs = await load(flags);
  await withMuster(async (muster) => {
    const report = await muster.plan(specs, flags);
    printResult(flags, report, renderPlan);
    if (!report.ok) process.exitCode = EXIT.failed;
  });
}

function load({ file }: SpecFlags): ReturnType<typeof loadSpecs> {
  if (file.includes('-') && process.stdin.isTTY) printNotice('Reading specs from the terminal; end with Ctrl-D.');
  return loadSpecs(file);
}
