import type { ActivateInput, WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { QUERY_CAME_TOO_EARLY } from '../protocol/messages.js';

type Activation = ActivateInput['activation'];

export const interceptors: WorkflowInterceptorsFactory = () => {
  let previous: Activation | undefined;
  return {
    internals: [
      {
        activate(input, next): void {
          if (previous && precedesItsTask(input.activation, previous)) throw new Error(QUERY_CAME_TOO_EARLY);
          if (input.activation.jobs?.some(({ queryWorkflow }) => !queryWorkflow)) previous = input.activation;
          putUpdatesSecond(input.activation.jobs ?? []);
          next(input);
        },
      },
    ],
  };
};

/**
 * When a query loads a run whose next task is due, the SDK hands the run that task's events at once, with the clock of
 * the task before. It then records the commands under the real task, with its later time, and the run may never replay.
 * Failing the query drops the run from the worker's cache instead. Only a real task brings a new time and size.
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

/**
 * Temporal's Reset delivers the later signals and updates again, all in one task. The SDK runs them in their original
 * order, but replays the signals first, and the workflow could then never be replayed. So updates always come second.
 * In any other task, updates come second already.
 */
function putUpdatesSecond(jobs: NonNullable<Activation['jobs']>): void {
  const throughLastSignal = jobs.splice(0, jobs.findLastIndex(({ signalWorkflow }) => signalWorkflow) + 1);
  jobs.unshift(...throughLastSignal.toSorted((a, b) => Number(Boolean(a.doUpdate)) - Number(Boolean(b.doUpdate))));
}
