import { MusterError } from '../../client/errors.js';
import type { AnySpec, Deletion, Muster, Status } from '../../client/index.js';
import { requireNarrowSelector } from '../../client/prune.js';
import { refOf } from '../../model/ref.js';
import { nameSome } from '../../model/text.js';
import { confirmDeletions } from '../confirm-deletions.js';
import { requireTerminalOrYes } from '../confirm.js';
import { followAll, type WaitFlags } from '../follow.js';
import { renderOutcomes } from '../render/status.js';
import { printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

interface DeleteFlags extends WaitFlags {
  file?: string[];
  selector?: string;
  yes?: boolean;
  keep?: boolean;
  force?: boolean;
}

const isPool = (ref: string): boolean => ref.startsWith('pool/');

export async function remove(named: string[], flags: DeleteFlags): Promise<void> {
  const { file, selector, keep, force } = flags;
  requireOneSource(named, flags);
  const specs = file ? await (await import('../load-files.js')).loadFiles(file) : [];
  const given = [...named, ...specs.map(refOf)];
  if (force && selector === undefined && !given.some(isPool)) {
    const message = given.length > 1 ? 'None of these is a pool.' : `${given[0]} is not a pool.`;
    throw new MusterError('InvalidArgument', message, "Leave out --force, which ends a pool's leases.");
  }
  requireTerminalOrYes(flags, `delete ${selector === undefined ? nameSome(given) : `what matches ${selector}`}`);
  const isSingle = named.length === 1 && !file;

  await withMuster(async (muster) => {
    const chosen =
      isSingle && flags.yes ? { refs: named, gone: [] } : await chooseAndConfirm(muster, named, specs, flags);
    if (!chosen) return;
    const { refs, gone } = chosen;
    for (const ref of refs) await muster.delete(ref, { keep, force: force && isPool(ref) });
    const printOutcomes = (statuses?: Map<string, Status>): void => {
      const all = [...refs.map((ref) => ({ ref, status: statuses?.get(ref) })), ...gone];
      const requests = all.map(({ ref, status }) => ({ ref, requested: keep ? 'keep' : 'delete', status }));
      printResult(flags, isSingle ? (requests[0] ?? []) : requests, (result) =>
        renderOutcomes(
          [result].flat().map(({ ref, requested, status }) => ({
            ref,
            status,
            outcome: status ? '' : `${requested} requested`,
          })),
        ),
      );
    };
    if (flags.detach || refs.length === 0) return printOutcomes();
    await followAll(muster, refs, { goal: 'deleted', timeout: flags.timeout }, printOutcomes);
  });
}

function requireOneSource(named: string[], { file, selector }: DeleteFlags): void {
  const isGiven = named.length > 0 || file !== undefined;
  if (selector === undefined && !isGiven) {
    const nextStep = 'Give references such as pool/ci, files with -f, or a selector with -l.';
    throw new MusterError('InvalidArgument', 'Nothing is named to delete.', nextStep);
  }
  if (selector === undefined) return;
  if (isGiven)
    throw new MusterError('InvalidArgument', '-l cannot be given with references or -f.', 'Give one or the other.');
  requireNarrowSelector(selector);
}

interface Chosen {
  refs: string[];
  /** Named, and deleted before. No delete is sent for these, as a pool may fill a slot again during the question. */
  gone: { ref: string; status: Status }[];
}

/** Gives undefined if the person says no. One refusal stops all of them. */
async function chooseAndConfirm(
  muster: Muster,
  named: string[],
  specs: AnySpec[],
  { selector, keep, force, yes }: DeleteFlags,
): Promise<Chosen | undefined> {
  const what = selector === undefined ? [...named, ...specs.map(refOf)] : { selector };
  const deletions = await muster.planDelete(what, { keep, force });
  const refusals = deletions.flatMap((deletion) => refusalOf(deletion, specs) ?? []);
  if (refusals.length > 0) throw new MusterError('Refused', refusals.join('\n'), 'Nothing was deleted.');
  const gone: Chosen['gone'] = [];
  for (const { ref, notes } of deletions.filter(({ action }) => action === 'none')) {
    // This throws for a name that may be mistyped, and passes one that was deleted before.
    if (named.includes(ref)) gone.push({ ref, status: await muster.get(ref) });
    else printNotice(`Skipping ${ref}. ${notes.join(' ')}`);
  }
  if (deletions.length === 0) printNotice(`Nothing matches ${selector}.`);

  const going = deletions.filter(({ action }) => action === 'delete');
  const subject = nameSome(going.map(({ ref }) => ref));
  const [fate, question] = keep
    ? ['to give up', `Give up ${subject}, leaving everything in the cloud?`]
    : ['to delete', `Delete ${subject}?`];
  if (going.length > 0 && !yes && !(await confirmDeletions(going, fate, question))) return undefined;
  return { refs: going.map(({ ref }) => ref), gone };
}

/** A file for another cloud may well use the same names. */
function refusalOf({ ref, action, cloud, notes }: Deletion, specs: AnySpec[]): string | undefined {
  if (action === 'refused') return notes[0];
  const meant = specs.find((spec) => refOf(spec) === ref)?.cloud;
  return meant && cloud && meant !== cloud ? `${ref} is on cloud ${cloud}, but its file says ${meant}.` : undefined;
}
