import type { AnySpec, Applied, Consent, Muster, Pruned, PruneOptions, Status } from '../../client/index.js';
import { MusterError } from '../../client/errors.js';
import { requirePrunable, unlessRefused, warnOfUnselected } from '../../client/prune.js';
import { refOf } from '../../model/ref.js';
import { nameSome } from '../../model/text.js';
import { confirmDeletions } from '../confirm-deletions.js';
import { requireTerminalOrYes } from '../confirm.js';
import { EXIT, reportFailure } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { loadFiles } from '../load-files.js';
import { renderPlan } from '../render/plan.js';
import { renderOutcomes } from '../render/status.js';
import { printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

interface SpecFlags extends Consent {
  file: string[];
  json?: boolean;
  prune?: boolean;
  selector?: string;
}

interface Outcome {
  ref: string;
  outcome: Applied['outcome'] | 'pruned' | 'refused';
  message?: string;
}

export async function apply(flags: SpecFlags & WaitFlags & { yes?: boolean }): Promise<void> {
  const { specs, selector } = await load(flags);
  if (selector !== undefined) requireTerminalOrYes(flags, `prune what matches ${selector}`);
  await withMuster(async (muster) => {
    const printOutcomes = (outcomes: Outcome[], statuses?: Map<string, Status>): void =>
      printResult(
        flags,
        outcomes.map((each) => ({ ...each, status: statuses?.get(each.ref) })),
        renderOutcomes,
      );

    const pruning = selector === undefined ? undefined : await agreeToPrune(muster, specs, selector, flags);
    if (pruning === false) return;
    const applied = await muster.apply(specs, flags).catch((error: unknown) => {
      if (error instanceof MusterError && error.details.applied?.length) printOutcomes(error.details.applied);
      if (pruning) printNotice('Nothing was pruned.');
      throw error;
    });
    const pruned = [...(pruning?.refused ?? [])];
    try {
      if (pruning) pruned.unshift(...(await muster.prune(specs, pruning)));
    } catch (error) {
      printOutcomes(applied);
      throw error;
    }
    const outcomes = [...applied, ...pruned.map(outcomeOfPrune)];
    try {
      if (!flags.detach) return await follow(muster, outcomes, flags, (statuses) => printOutcomes(outcomes, statuses));
      printOutcomes(outcomes);
      if (!flags.adopt) warnOfImports(specs, applied);
    } finally {
      const refusals = pruned.flatMap(({ message }) => message ?? []).join('\n');
      if (refusals) {
        reportFailure(new MusterError('Refused', refusals, ''));
        process.exitCode = EXIT.failed;
      }
    }
  });
}

export async function plan(flags: SpecFlags): Promise<void> {
  const { specs, selector } = await load(flags);
  await withMuster(async (muster) => {
    const report = await muster.plan(specs, { replace: flags.replace, adopt: flags.adopt, prune: selector });
    printResult(flags, report, renderPlan);
    if (!report.ok) process.exitCode = EXIT.failed;
  });
}

/** Asks before anything is applied. False after a no. */
async function agreeToPrune(
  muster: Muster,
  specs: AnySpec[],
  selector: string,
  { yes, replace, adopt }: Consent & { yes?: boolean },
): Promise<(PruneOptions & { refused: Pruned[] }) | false> {
  for (const warning of warnOfUnselected(specs, selector).values()) printNotice(`Warning: ${warning}`);
  let deletions = await muster.planPrune(specs, { selector });
  // An import is refused only after its apply has been accepted, which is too late for the prune.
  const imports = specs.filter(isImport);
  if (deletions.length > 0 && imports.length > 0)
    deletions = unlessRefused(await muster.plan(imports, { replace, adopt }), deletions);
  const going = deletions.flatMap(({ ref, action }) => (action === 'delete' ? ref : []));
  if (going.length > 0 && !yes) {
    if (!(await confirmDeletions(deletions, 'to prune', `Apply the specs, and delete ${nameSome(going)}?`)))
      return false;
  } else {
    for (const { ref, action, notes } of deletions) if (action === 'none') printNotice(`Skipping ${ref}. ${notes[0]}`);
  }
  const refused = deletions.flatMap(({ ref, action, notes }): Pruned[] =>
    action === 'refused' ? [{ ref, outcome: 'refused', message: notes[0] }] : [],
  );
  return { selector, only: going, refused };
}

function outcomeOfPrune({ ref, outcome, message }: Pruned): Outcome {
  return { ref, outcome: outcome === 'deleting' ? 'pruned' : outcome, message };
}

/** What is pruned is followed first, as the rest may be waiting for its quota. */
async function follow(
  muster: Muster,
  outcomes: Outcome[],
  { timeout }: WaitFlags,
  printStatuses: (statuses: Map<string, Status>) => void,
): Promise<void> {
  const pruned = outcomes.filter(({ outcome }) => outcome === 'pruned').map(({ ref }) => ref);
  const applied = outcomes.filter(({ outcome }) => outcome !== 'pruned' && outcome !== 'refused').map(({ ref }) => ref);
  const all = new Map<string, Status>();
  const collect = (statuses: Map<string, Status>): void => statuses.forEach((status, ref) => all.set(ref, status));
  const endMs = Date.now() + timeout;
  try {
    if (pruned.length > 0) await followAll(muster, pruned, { goal: 'deleted', timeout }, collect);
    const left = pruned.length > 0 ? Math.max(0, endMs - Date.now()) : timeout;
    await followAll(muster, applied, { goal: 'ready', timeout: left }, collect);
  } finally {
    printStatuses(all);
  }
}

function isImport(spec: AnySpec): boolean {
  return spec.kind === 'Server' && spec.existing !== undefined;
}

/** Nobody waits to see these blocked. */
function warnOfImports(specs: AnySpec[], applied: Applied[]): void {
  const imports = new Set(specs.filter(isImport).map(refOf));
  const refs = applied.flatMap(({ ref, outcome }) => (outcome === 'created' && imports.has(ref) ? ref : []));
  if (refs.length > 0) printNotice(`Without --adopt, nothing is imported for ${nameSome(refs)}. See muster get.`);
}

/** `selector` is set for a prune. */
async function load({ file, prune, selector }: SpecFlags): Promise<{ specs: AnySpec[]; selector?: string }> {
  if (selector !== undefined && !prune) {
    const nextStep = 'Add --prune, or leave out -l: all the specs in the files are applied.';
    throw new MusterError('InvalidArgument', '-l only says what --prune may delete.', nextStep);
  }
  const specs = await loadFiles(file);
  if (prune) requirePrunable(specs, selector);
  return { specs, selector };
}
