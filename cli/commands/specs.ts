import { loadSpecs, MusterError, type AnySpec, type Applied, type Consent, type Status } from '../../client/index.js';
import { refOf } from '../../model/ref.js';
import { nameSome } from '../../model/text.js';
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
    if (flags.detach) {
      printOutcomes(applied);
      return flags.adopt ? undefined : warnOfImports(specs, applied);
    }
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

/** Nobody waits to see these blocked. */
function warnOfImports(specs: AnySpec[], applied: Applied[]): void {
  const imports = new Set(specs.filter((spec) => spec.kind === 'Server' && spec.existing).map(refOf));
  const refs = applied.flatMap(({ ref, outcome }) => (outcome === 'created' && imports.has(ref) ? ref : []));
  if (refs.length > 0) printNotice(`Without --adopt, nothing is imported for ${nameSome(refs)}. See muster get.`);
}

function load({ file }: SpecFlags): ReturnType<typeof loadSpecs> {
  if (file.includes('-') && process.stdin.isTTY) printNotice('Reading specs from the terminal; end with Ctrl-D.');
  return loadSpecs(file);
}
