import { formatDuration } from '../model/duration.js';
import type { AnyStatus, LeaseStatus, Status } from '../model/status.js';
import { detailsOf, hasCode, leaseEndedError, MusterError, type ErrorCode } from './errors.js';
import { pollForChanges, type FollowOptions, type Wake } from './follow.js';
import { MemoWatch, recordOf } from './leases/memo.js';
import type { Target } from './refs.js';
import { deletedStatus, describeRun, statusOfRun, type RunInfo } from './status.js';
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

export interface LeaseWaitOptions extends Omit<WaitOptions, 'onProgress'> {
  onProgress?: (lease: LeaseStatus) => void;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** How soon a lease that no worker has run yet is read again, in case there is no worker. */
const UNSTARTED_LEASE_MS = 2500;

/** What the SDK's own waits need beyond a user's. */
export interface InnerOptions {
  /** The run to follow, in place of the latest. */
  runId?: string;
  /** Called with each run that is read. Gives true if it has started a new run, which is then read in its place. */
  revive?(run: RunInfo): Promise<boolean>;
}

/** The statuses of one resource until it is deleted, even if a pool gives its name to a new member at once. */
export async function* watchStatus(
  temporal: Temporal,
  target: Target,
  options: FollowOptions & InnerOptions,
): AsyncGenerator<AnyStatus, void> {
  let run: RunInfo | undefined;
  const read = async (): Promise<AnyStatus> => {
    const runId = run?.runId ?? options.runId;
    run = await describeRun(temporal, target.ref, runId);
    if (runId && !['RUNNING', 'COMPLETED', 'CANCELLED'].includes(run.status.name)) {
      run = await describeRun(temporal, target.ref);
    }
    if (await options.revive?.(run)) run = await describeRun(temporal, target.ref);
    return statusOfRun(temporal, target, run);
  };
  const memo = new MemoWatch(temporal);
  const wake: Wake = async (signal) => {
    if (!run) return false;
    const signals = [signal ?? [], recordOf(run)?.uid ? [] : AbortSignal.timeout(UNSTARTED_LEASE_MS)].flat();
    return memo.untilChanged(run, AbortSignal.any(signals));
  };
  const following = { ...options, wake: target.kind === 'Lease' ? wake : undefined };
  for await (const status of pollForChanges(temporal, () => temporal.limit(read), following)) {
    yield status;
    if (status.phase === 'Deleted') return;
  }
}

export async function waitFor(
  temporal: Temporal,
  target: Target,
  options: Omit<WaitOptions, 'onProgress'> &
    InnerOptions & { onProgress?(status: AnyStatus): void; isEnough?(status: AnyStatus): boolean },
): Promise<AnyStatus> {
  const { for: goal = 'ready', timeoutMs = Infinity } = options;
  if ((goal !== 'ready' && goal !== 'deleted') || !(timeoutMs >= 0)) {
    throw new MusterError('InvalidArgument', 'A wait is for ready or deleted, and its timeout is not negative.', '');
  }
  const timeout = new AbortController();
  const timer =
    timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS ? setTimeout(() => timeout.abort(), timeoutMs) : undefined;
  const signal = AbortSignal.any([timeout.signal, ...(options.signal ? [options.signal] : [])]);
  let status: AnyStatus | undefined;
  try {
    for await (status of watchStatus(temporal, target, { ...options, signal })) {
      options.onProgress?.(status);
      if (status.phase === (goal === 'ready' ? 'Ready' : 'Deleted') || options.isEnough?.(status)) return status;
      const reasonToStop =
        status.kind === 'Lease' ? reasonToStopWaitingForLease(status, goal) : reasonToStopWaiting(status, goal);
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
    throw new MusterError('Aborted', `Stopped waiting for ${target.ref}.`, nextStep, detailsOf(status));
  const spent = timeoutMs > 0 ? ` after ${formatDuration(timeoutMs)}` : '';
  const state = status ? `it is ${phaseAndProblem(status)}` : 'no worker has answered';
  throw new MusterError('Timeout', `${target.ref} is not ${goal}${spent}: ${state}`, nextStep, detailsOf(status));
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

/** A lease that has ended is waited for until its workflow has closed, so that its name is free again. */
function reasonToStopWaitingForLease(lease: LeaseStatus, goal: Goal): MusterError | undefined {
  return goal === 'ready' && lease.phase === 'Deleted' ? leaseEndedError(lease) : undefined;
}

function phaseAndProblem({ phase, problem }: AnyStatus): string {
  return problem ? `${phase} (${problem.reason}): ${problem.message}` : `${phase}.`;
}
