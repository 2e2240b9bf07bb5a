// Runs inside the replayed workflows, and hands what they send to the replayer. Temporal itself compares only names.
import { proxySinks, type WorkflowInterceptorsFactory } from '@temporalio/workflow';

const { replay } = proxySinks();

export const interceptors: WorkflowInterceptorsFactory = () => ({
  internals: [
    {
      concludeActivation(input, next) {
        for (const command of input.commands) replay.sent(command);
        return next(input);
      },
    },
  ],
});
