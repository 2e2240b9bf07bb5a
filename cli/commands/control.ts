import type { Status } from '../../client/index.js';
import { followAll, type WaitFlags } from '../follow.js';
import { renderOutcomes } from '../render/status.js';
import { printResult } from '../render/terminal.js';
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

function signalCommand(verb: 'pause' | 'resume' | 'retry'): SignalCommand {
  return (ref, flags) =>
    withMuster(async (muster) => {
      await muster[verb](ref);
      printResult(flags, { ref, requested: verb }, () => renderOutcomes([{ ref, outcome: `${verb} requested` }]));
    });
}
