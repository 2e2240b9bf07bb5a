// Pruning deletes what has the labels and is no longer among the specs.
import { isSelected, type Selector } from '../model/labels.js';
import { refOf } from '../model/ref.js';
import type { Deletion, PlanReport } from '../model/reports.js';
import type { Spec } from '../model/spec.js';
import { deleteResource } from './delete.js';
import { hasCode, MusterError } from './errors.js';
import { listResources, requireSelector } from './list.js';
import { planDeletes } from './plan-delete.js';
import { targetOf } from './refs.js';
import { findRun, recordedStatus } from './status.js';
import type { Temporal } from './temporal.js';

export interface PruneOptions {
  /** Such as `env=prod`. It needs a term that is not `!=`, and must choose at least one of the specs. */
  selector: string;
  /** Deletes nothing but these references, such as those that a person has agreed to. */
  only?: readonly string[];
}

export interface Pruned {
  ref: string;
  outcome: 'deleting' | 'refused';
  /** Why it was refused. */
  message?: string;
}

/** For a selector that chooses what to delete. */
export function requireNarrowSelector(text: string | undefined): Selector {
  if (typeof text !== 'string') {
    const nextStep = 'Give the specs a label, and name it, as in -l env=prod.';
    throw new MusterError('InvalidArgument', 'Pruning needs a selector.', nextStep);
  }
  const selector = requireSelector(text);
  if (selector.some(({ negated }) => !negated)) return selector;
  const message = `The selector ${text} has only != terms, so it would also choose all that has no labels.`;
  throw new MusterError('InvalidArgument', message, 'Add a term such as env=prod.');
}

/** The wrong folder, or none, would prune everything that has the labels. */
export function requirePrunable(specs: readonly Spec[], text: string | undefined): Selector {
  const selector = requireNarrowSelector(text);
  if (specs.some(({ labels }) => isSelected(selector, labels))) return selector;
  const cause = specs.length === 0 ? 'There are no specs' : `None of the specs matches ${text}`;
  const nextStep = `Check the files and their labels. To delete all of it, run muster delete -l '${text}'.`;
  throw new MusterError('InvalidArgument', `${cause}, so all that matches ${text} would be pruned.`, nextStep);
}

/** By reference, for each spec that a later prune with this selector would miss. */
export function warnOfUnselected(specs: readonly Spec[], text: string): Map<string, string> {
  const selector = requireSelector(text);
  const refs = specs.filter(({ labels }) => !isSelected(selector, labels)).map(refOf);
  const warning = `does not match ${text}, so it would not be pruned once its spec is gone.`;
  return new Map(refs.map((ref) => [ref, `${ref} ${warning}`]));
}

export async function planPrune(temporal: Temporal, specs: Spec[], selector: string): Promise<Deletion[]> {
  const candidates = await findCandidates(temporal, specs, { selector });
  const targets = candidates.map(({ ref }) => targetOf(ref));
  const deletions = await planDeletes(temporal, targets, {});
  return deletions.map((deletion, index) => {
    const { ref, cloud } = deletion;
    const refusal = candidates[index]?.refusal;
    return refusal ? { ref, action: 'refused', cloud, notes: [refusal] } : deletion;
  });
}

/** Adds what `apply` with `prune` would then delete. */
export async function withPrune(
  temporal: Temporal,
  plan: PlanReport,
  specs: Spec[],
  selector: string,
): Promise<PlanReport> {
  const warnings = warnOfUnselected(specs, selector);
  const items = plan.items.map((item) => {
    const warning = warnings.get(item.ref);
    return warning ? { ...item, warnings: [...(item.warnings ?? []), warning] } : item;
  });
  const prune = unlessRefused(plan, await planPrune(temporal, specs, selector));
  return { ok: plan.ok && prune.every(({ action }) => action !== 'refused'), items, prune };
}

/** Calls off every deletion if the plan refuses a spec. */
export function unlessRefused({ items }: PlanReport, deletions: Deletion[]): Deletion[] {
  if (items.every(({ action }) => action !== 'refused')) return deletions;
  return deletions.map((deletion) => {
    const { ref, action, cloud } = deletion;
    return action === 'delete'
      ? { ref, action: 'refused', cloud, notes: [`${ref} is not pruned while a spec is refused.`] }
      : deletion;
  });
}

export async function prune(temporal: Temporal, specs: Spec[], options: PruneOptions): Promise<Pruned[]> {
  const open = (await findCandidates(temporal, specs, options)).filter(({ isOpen }) => isOpen);
  return temporal.limit.map(open, async ({ ref, refusal }): Promise<Pruned> => {
    if (refusal) return { ref, outcome: 'refused', message: refusal };
    try {
      await deleteResource(temporal, targetOf(ref), { keep: false, force: false });
      return { ref, outcome: 'deleting' };
    } catch (error) {
      if (hasCode(error, 'Refused', 'Terminated')) return { ref, outcome: 'refused', message: error.message };
      throw error;
    }
  });
}

interface Chosen {
  ref: string;
  isOpen: boolean;
  serverId?: string;
}

/** The servers, pools and hosts that have the labels. Temporal's list lags, so each is confirmed. Never a member. */
export async function findSelected(temporal: Temporal, text: string): Promise<Chosen[]> {
  const selector = requireNarrowSelector(text);
  const listed = await listResources(temporal, { selector: text, queryMembers: false });
  const confirmed = await temporal.limit.map(listed, async ({ ref }): Promise<Chosen[]> => {
    const run = await findRun(temporal, ref);
    if (!run || (run.closeTime && run.status.name !== 'TERMINATED')) return [];
    const { labels, pool, serverId } = recordedStatus(targetOf(ref), run);
    return !pool && isSelected(selector, labels) ? [{ ref, isOpen: !run.closeTime, serverId }] : [];
  });
  return confirmed.flat();
}

async function findCandidates(
  temporal: Temporal,
  specs: Spec[],
  { selector, only }: PruneOptions,
): Promise<(Chosen & { refusal?: string })[]> {
  requirePrunable(specs, selector);
  const [wanted, agreed] = [new Set(specs.map(refOf)), only && new Set(only)];
  const importers = new Map(
    specs.flatMap((spec) => (spec.kind === 'Server' && spec.existing ? [[spec.existing.toLowerCase(), spec]] : [])),
  );
  const unwanted = (await findSelected(temporal, selector)).filter(
    ({ ref }) => !wanted.has(ref) && (agreed?.has(ref) ?? true),
  );
  return unwanted.map((chosen) => {
    // A spec that was only renamed must not cost the server that it imports.
    const importer = importers.get(chosen.serverId ?? '');
    const refusal =
      importer &&
      `${chosen.ref} has the server that ${refOf(importer)} imports, so it is not pruned. Give it up with muster delete ${chosen.ref} --keep.`;
    return { ...chosen, refusal };
  });
}
