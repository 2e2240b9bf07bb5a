import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { MusterError, type Muster, type Status } from '../../client/index.js';
import { EXIT } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { renderOutcomes } from '../render/status.js';
import { printNotice, printable, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

type SignalCommand = (ref: string, flags: { json?: boolean }) => Promise<void>;

export function scale(ref: string, replicas: number, flags: WaitFlags & { remove?: string[] }): Promise<void> {
  return withMuster(async (muster) => {
    const scaled = await muster.scale(ref, replicas, flags);
    const printOutcome = (status?: Status): void =>
      printResult(flags, { ...scaled, status }, (result) => renderOutcomes([result]));
    if (flags.detach) return printOutcome();
    await followAll(muster, [ref], { goal: 'ready', timeout: flags.timeout }, (statuses) =>
      printOutcome(statuses.get(ref)),
    );
  });
}

export const pause = signalCommand('pause');
export const resume = signalCommand('resume');
export const retry = signalCommand('retry');

export function refresh(only: string | undefined, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const requests = (await muster.refresh(only)).map((ref) => ({ ref, requested: 'refresh' }));
    printResult(flags, requests, (all) =>
      renderOutcomes(all.map(({ ref }) => ({ ref, outcome: 'refresh requested' }))),
    );
  });
}

export async function remove(
  ref: string,
  flags: WaitFlags & { yes?: boolean; keep?: boolean; force?: boolean },
): Promise<void> {
  if (!flags.yes && !(process.stdin.isTTY && process.stderr.isTTY)) {
    throw new MusterError('InvalidArgument', `There is no terminal to ask whether to delete ${ref}.`, 'Add --yes.');
  }
  await withMuster(async (muster) => {
    if (!flags.yes && !(await confirm(await deleteQuestion(muster, ref, flags)))) {
      process.exitCode = EXIT.failed;
      return printNotice('Nothing was changed.');
    }
    await muster.delete(ref, flags);
    const printOutcome = (status?: Status): void =>
      printRequest(flags, { ref, requested: flags.keep ? 'keep' : 'delete', status });
    if (flags.detach) return printOutcome();
    await followAll(muster, [ref], { goal: 'deleted', timeout: flags.timeout }, (statuses) =>
      printOutcome(statuses.get(ref)),
    );
  });
}

function signalCommand(verb: 'pause' | 'resume' | 'retry'): SignalCommand {
  return (ref, flags) =>
    withMuster(async (muster) => {
      await muster[verb](ref);
      printRequest(flags, { ref, requested: verb });
    });
}

function printRequest(flags: { json?: boolean }, request: { ref: string; requested: string; status?: Status }): void {
  printResult(flags, request, ({ ref, requested, status }) =>
    renderOutcomes([{ ref, status, outcome: status ? '' : `${requested} requested` }]),
  );
}

async function deleteQuestion(muster: Muster, ref: string, { keep = false, force = false }): Promise<string> {
  // A delete can be asked for without a worker, so the question must not need a worker either.
  const status = await muster.get(ref).catch((error: unknown) => {
    if (error instanceof MusterError && error.code === 'NoWorker') return undefined;
    throw error;
  });
  const members = status?.replicas ? ` and its members (${status.replicas.ready} ready)` : '';
  const subject = `${ref}${members}${status ? ` in cloud ${printable(status.cloud)}` : ''}`;
  const leased = status?.replicas?.leased;
  const fate = keep || force ? 'Their leases end now.' : 'The delete waits for their leases.';
  const holders = leased ? ` ${leased} are leased. ${fate}` : status?.lease ? ` ${status.lease} holds it.` : '';
  if (keep) return `Give up ${subject}, leaving everything there?${holders}`;
  const replaced = status?.kind === 'Server' && status.pool ? ` pool/${status.pool} will replace it.` : '';
  return `Delete ${subject}?${holders}${replaced}`;
}

async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt without an answer, and without ending the line.
  const closed = once(terminal, 'close').then(() => undefined);
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => undefined), closed]);
  terminal.close();
  if (answer === undefined) printNotice('');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}
