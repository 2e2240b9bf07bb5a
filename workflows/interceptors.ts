import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';

/**
 * Temporal's Reset delivers the later signals and updates again, all in one task. The SDK runs them in their original
 * order, but replays the signals first, and the workflow could then never be replayed. So updates always come second.
 * In any other task, updates come second already.
 */
export const interceptors: WorkflowInterceptorsFactory = () => ({
  internals: [
    {
      activate(input, next): void {
        const jobs = input.activation.jobs ?? [];
        const throughLastSignal = jobs.splice(0, jobs.findLastIndex(({ signalWorkflow }) => signalWorkflow) + 1);
        jobs.unshift(
          ...throughLastSignal.toSorted((a, b) => Number(Boolean(a.doUpdate)) - Number(Boolean(b.doUpdate))),
        );
        next(input);
      },
    },
  ],
});
