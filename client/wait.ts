import { formatDuration } from '../model/duration.js';
import type { Status } from '../model/status.js';
import { hasCode, MusterError, type ErrorCode } from './errors.js';
import { pollForChanges, type FollowOptions } from './follow.js';
import type { Target } from './refs.js';
import { deletedStatus, describeRun, statusOfRun } from './status.js';
import type { Temporal } from './temporal.js';

export type Goal = 'ready' | 'deleted';

export interface WaitOptions extends FollowOptions {
  /** `ready` by default. */
  for?: Goal;
  /** No limit by default. Zero looks once. */
  timeoutMs?: number;
  /** Gets the first status, and each later status that differs from the one before. */
  onProgress?: (status: Status) => void;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The statuses of one resource until it is deleted, even if a pool gives its name to a new member at once. */
export async function* watchStatus(
  temporal: Temporal,
  target: Target,
  options: FollowOptions,
): AsyncGenerator<Status, void> {
  let runId: string | undefined;
  const read = async (): Promise<Status> => {
    let run = await describeRun(temporal, target.ref, runId);
    if (runId && !['RUNNING', 'COMPLETED', 'CANCELLED'].includes(run.status.name)) {
      run = await describeRun(temporal, target.ref);
    }
    runId = run.runId;
    return statusOfRun(temporal, target, run);
  };
  for await (const status of pollForChanges(temporal, () => temporal.limit(read), options)) {
    yield status;
    if (status.phase === 'Deleted') return;
  }
}

export async function waitFor(temporal: Temporal, target: Target, options: WaitOptions): Promise<Status> {
  const { for: goal = 'ready', timeoutMs = Infinity, onProgress, onOutage } = options;
  if ((goal !== 'ready' && goal !== 'deleted') || !(timeoutMs >= 0)) {
    throw new MusterError('InvalidArgument', 'A wait is for ready or deleted, and its timeout is not negative.', '');
  }
  const timeout = new AbortController();
  const timer =
    timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS ? setTimeout(() => timeout.abort(), timeoutMs) : undefined;
  const signal = AbortSignal.any([timeout.signal, ...(options.signal ? [options.signal] : [])]);
  let status: Status | undefined;
  try {
    for await (status of watchStatus(temporal, target, { signal, onOutage })) {
      onProgress?.(status);
      if (status.phase === (goal === 'ready' ? 'Ready' : 'Deleted')) return status;
      const reasonToStop = reasonToStopWaiting(status, goal);
      if (reasonToStop) throw reasonToStop;
      if (timeoutMs === 0) break;
    }
  } catch (error) {
    // Temporal forgets a workflow some time after its end.
    if (goal === 'deleted' && hasCode(error, 'NotFound')) return deletedStatus(target);
    throw error;
  } finally {
    clearTimeout(timer);
  }
  const nextStep = `The work goes on. Follow it with muster wait ${target.ref} --for ${goal}.`;
  if (options.signal?.aborted)
    throw new MusterError('Aborted', `Stopped waiting for ${target.ref}.`, nextStep, { status });
  const spent = timeoutMs > 0 ? ` after ${formatDuration(timeoutMs)}` : '';
  const state = status ? `it is ${phaseAndProblem(status)}` : 'no worker has answered';
  throw new MusterError('Timeout', `${target.ref} is not ${goal}${spent}: ${state}`, nextStep, { status });
}

/** The error to end the wait with, if waiting longer would be of no use. */
function reasonToStopWaiting(status: Status, goal: Goal): MusterError | undefined {
  const { ref, phase, problem, paused, deleting } = status;
  const error = (code: ErrorCode, state: string, nextStep: string): MusterError =>
    new MusterError(code, `${ref} ${state}`, nextStep, { status });
  const blocked = error('Blocked', `is ${phaseAndProblem(status)}`, problem?.remedy ?? `See muster explain ${ref}.`);

  // A problem from before the delete does not stop the delete.
  if (goal === 'deleted') return deleting && phase === 'Blocked' ? blocked : undefined;
  if (phase === 'Deleted') return error('Deleted', 'was deleted.', 'Apply its spec to create it again.');
  if (deleting) return error('Deleted', 'is being deleted.', 'Apply its spec again once it is gone.');
  if (paused) return error('Paused', 'is paused.', `Let it go on with muster resume ${ref}.`);
  // A pool replaces a member that is gone. A standalone server waits for `retry`.
  const staysGone =
    phase === 'Degraded' && problem?.reason === 'ServerGone' && status.kind === 'Server' && !status.pool;
  if (phase === 'Blocked' || staysGone) return blocked;
  if (phase !== 'Failed') return undefined;
  return error(
    'Failed',
    `has ${phaseAndProblem(status)}`,
    `${problem?.remedy ?? ''} Then run muster retry ${ref}.`.trim(),
  );
}

function phaseAndProblem({ phase, problem }: Status): string {
  return problem ? `${phase} (${problem.reason}): ${problem.message}` : `${phase}.`;
}
