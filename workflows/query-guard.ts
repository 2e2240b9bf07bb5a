// A query can make the SDK run a workflow task's events although Temporal has not recorded that task as done. What the
// run does next may then differ from a replay, which wedges it. Throwing drops the run from the worker's cache, so
// that it is loaded again from its history.
import { tsToMs } from '@temporalio/common';
import { workflowInfo, type ActivateInput } from '@temporalio/workflow';
import { QUERY_CAME_TOO_EARLY } from '../protocol/messages.js';

export type Activation = ActivateInput['activation'];

/** A task is open for one task timeout at most. The rest allows for a stalled worker, and for clocks that differ. */
const MAY_BE_OPEN_FOR_TIMEOUTS = 3;

/** Belongs to one run, and sees each of its activations first. */
export class QueryGuard {
  /** The last activation that was not only a query. */
  #previous?: Activation;
  /** A query has had the run replay a task that was so recent that another worker may still have been running it. */
  #replayedOpenTask = false;

  check(activation: Activation): void {
    const previous = this.#previous;
    if (activation.jobs?.every(({ queryWorkflow }) => queryWorkflow)) {
      this.#replayedOpenTask ||= previous?.isReplaying === true && mayBeOpen(previous);
      return;
    }
    if (previous && precedesItsTask(activation, previous)) throw new Error(QUERY_CAME_TOO_EARLY);
    // If that task has timed out, a replay gives its events to this one, all at once. The run cannot see whether it has.
    if (
      previous &&
      this.#replayedOpenTask &&
      tsToMs(activation.timestamp) - tsToMs(previous.timestamp) >= workflowInfo().taskTimeoutMs
    ) {
      throw new Error(
        activation.isReplaying ? QUERY_CAME_TOO_EARLY : 'A query loaded this run. It is being loaded again.',
      );
    }
    this.#previous = activation;
    this.#replayedOpenTask = false;
  }
}

function mayBeOpen(task: Activation): boolean {
  const { unsafe, taskTimeoutMs } = workflowInfo();
  return unsafe.now() - tsToMs(task.timestamp) < MAY_BE_OPEN_FOR_TIMEOUTS * taskTimeoutMs;
}

/**
 * When a query loads a run whose next task is due, the SDK hands the run that task's events at once, with the clock of
 * the task before. Only a real task brings a new time and size.
 */
function precedesItsTask(activation: Activation, previous: Activation): boolean {
  const taskOf = ({ timestamp, historySizeBytes }: Activation): string =>
    [timestamp?.seconds, timestamp?.nanos, historySizeBytes].join();
  // A local activity's result and a cancelled activity's belong to the task that asked for them.
  const hasEvents = activation.jobs?.some(
    (job) =>
      job.signalWorkflow ??
      job.fireTimer ??
      job.cancelWorkflow ??
      job.resolveSignalExternalWorkflow ??
      job.resolveChildWorkflowExecutionStart ??
      (job.resolveActivity && !job.resolveActivity.isLocal && !job.resolveActivity.result?.cancelled),
  );
  const hasMoreHistory = (activation.historyLength ?? 0) > (previous.historyLength ?? 0);
  return Boolean(activation.isReplaying && hasEvents) && hasMoreHistory && taskOf(activation) === taskOf(previous);
}
