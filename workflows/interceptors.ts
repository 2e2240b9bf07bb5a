import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { ColdUpdateGuard } from './cold-update.js';
import { QueryGuard, type Activation } from './query-guard.js';

export const interceptors: WorkflowInterceptorsFactory = () => {
  const guards = [new QueryGuard(), new ColdUpdateGuard()];
  return {
    internals: [
      {
        activate(input, next): void {
          for (const guard of guards) guard.check(input.activation);
          putUpdatesSecond(input.activation.jobs ?? []);
          next(input);
        },
      },
    ],
  };
};

/**
 * Temporal's Reset delivers the later signals and updates again, all in one task. The SDK runs them in their original
 * order, but replays the signals first, and the workflow could then never be replayed. So updates always come second.
 * In any other task, updates come second already.
 */
function putUpdatesSecond(jobs: NonNullable<Activation['jobs']>): void {
  const throughLastSignal = jobs.splice(0, jobs.findLastIndex(({ signalWorkflow }) => signalWorkflow) + 1);
  jobs.unshift(...throughLastSignal.toSorted((a, b) => Number(Boolean(a.doUpdate)) - Number(Boolean(b.doUpdate))));
}
