// A user's workflow, for test/scenarios/lease-in-workflow.test.ts.
import { ApplicationFailure, condition, defineQuery, defineSignal, setHandler } from '@temporalio/workflow';
import { withLease } from '../../workflow-api/index.js';

export async function holdTwice(options) {
  const uidOf = async ({ uid }) => uid;
  return [await withLease(options, uidOf), await withLease(options, uidOf)];
}

export async function holdUntilTold(options) {
  let [held, outcome] = [undefined as unknown, undefined as unknown];
  setHandler(defineQuery('held'), () => held);
  setHandler(defineSignal<[string]>('finish'), (how) => void (outcome = how));
  const count = await withLease(options, async (lease) => {
    held = lease;
    await condition(() => outcome !== undefined);
    if (outcome === 'fail') throw ApplicationFailure.nonRetryable('The job failed');
    return lease.machines.length;
  });
  if (outcome === 'go on') await condition(() => false);
  return count;
}
