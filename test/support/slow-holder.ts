// Makes the workflow `slow` learn that a release has missed its lease only after the lease has spoken again, as on a busy worker.
import { condition, workflowInfo } from '@temporalio/workflow';
import { leaseChangedSignal } from '../../protocol/lease.js';

export function interceptors() {
  if (workflowInfo().workflowId !== 'slow') return {};
  let changes = 0;
  function handleSignal(input, next) {
    if (input.signalName === leaseChangedSignal.name) changes++;
    return next(input);
  }
  async function signalWorkflow(input, next) {
    const before = changes;
    try {
      return await next(input);
    } catch (error) {
      await condition(() => changes > before);
      throw error;
    }
  }
  return { inbound: [{ handleSignal }], outbound: [{ signalWorkflow }] };
}
