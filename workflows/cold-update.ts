// A worker that loads a run for an update may be handed an earlier task's events with it, if that task sent no command.
// A replay keeps the two tasks apart, and may then fail for good: https://github.com/temporalio/sdk-rust/issues/1146.
// But a replay does so only if accepting the update was the task's first command. So another command goes first.
import { deprecatePatch } from '@temporalio/workflow';
import type { Activation } from './query-guard.js';

/** Belongs to one run, and sees each of its activations before any of the jobs runs. */
export class ColdUpdateGuard {
  #isLoading = false;

  check({ isReplaying, jobs }: Activation): void {
    const mayBeMerged = jobs?.some(({ doUpdate }) => doUpdate) && jobs.some(({ doUpdate }) => !doUpdate);
    // The marker of a deprecated patch is the one command that a replay need not send again.
    if (this.#isLoading && !isReplaying && mayBeMerged) deprecatePatch('cold-update');
    // By the time of a query, the run has been handed all of its earlier tasks.
    this.#isLoading = isReplaying === true && !jobs?.some(({ queryWorkflow }) => queryWorkflow);
  }
}
