import { hasCode, MusterError } from '../client/errors.js';
import type { Goal, Muster, Status } from '../client/index.js';
import { startProgress } from './render/progress.js';
import { interruptible } from './session.js';

export interface WaitFlags {
  json?: boolean;
  detach?: boolean;
  timeout: number;
}

const MAX_FAILURES_SHOWN = 20;

/**
 * Shows progress until each of `refs` has reached the goal or cannot. Then calls `printStatuses`,
 * and throws if any resource missed the goal.
 */
export async function followAll(
  muster: Muster,
  refs: string[],
  { goal, timeout }: { goal: Goal; timeout: number },
  printStatuses: (statuses: Map<string, Status>) => void,
): Promise<void> {
  const statuses = new Map<string, Status>();
  const failures: unknown[] = [];
  const unfinished: string[] = [];
  const progress = startProgress(refs);
  await interruptible(async (stop) => {
    const followOne = async (ref: string): Promise<void> => {
      const onProgress = (status: Status): void => {
        statuses.set(ref, status);
        progress.update(status);
      };
      try {
        const options = { for: goal, timeoutMs: timeout, signal: stop.signal, onProgress, onOutage: progress.outage };
        statuses.set(ref, await muster.wait(ref, options));
      } catch (error) {
        if (hasCode(error, 'Aborted')) unfinished.push(ref);
        else if (!stop.signal.aborted) failures.push(error);
        // Each other wait would take as long to find the same outage.
        if (hasCode(error, 'NoWorker', 'TemporalUnavailable')) stop.abort();
      }
    };
    await Promise.all(refs.map(followOne)).finally(progress.stop);
  });
  printStatuses(statuses);
  if (failures.length > 0) throw combine(failures);
  if (unfinished.length > 0) throw interruption(unfinished, goal);
}

function interruption(refs: string[], goal: Goal): MusterError {
  const ref = refs.length === 1 ? refs[0] : 'REF';
  const cancel = goal === 'ready' ? `, or cancel it with muster delete ${ref}` : '';
  const nextStep = `Follow it again with muster wait ${ref} --for ${goal}${cancel}.`;
  return new MusterError('Aborted', 'Stopped watching. The work goes on.', nextStep);
}

function combine(failures: unknown[]): unknown {
  const known = failures.filter((failure) => failure instanceof MusterError);
  const [first] = known;
  if (!first || known.length < failures.length) return failures.find((failure) => !(failure instanceof MusterError));
  const shown = known.slice(0, MAX_FAILURES_SHOWN);
  const messages = shown.map(({ message }) => message);
  if (known.length > shown.length) messages.push(`and ${known.length - shown.length} more, which muster get lists`);
  return new MusterError(
    first.code,
    messages.join('\n'),
    [...new Set(shown.map(({ nextStep }) => nextStep))].join('\n'),
  );
}
