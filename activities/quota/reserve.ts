// Reserving and releasing, through the scope's ledger. A server reserves quota, and a host reserves a permit.
import { WithStartWorkflowOperation, type Client } from '@temporalio/client';
import { transactUpdate, type Hold, type LedgerAnswer, type LedgerBatch } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import { LEDGER_WORKFLOW, ledgerId, TASK_QUEUES } from '../../protocol/workflows.js';
import type { ActivityContext } from '../context.js';
import { Batcher } from '../support/batcher.js';
import { Failure } from '../support/failures.js';
import { memoize } from '../support/memoize.js';

/** Shorter than the activity's timeout, so that one stuck update cannot hold up the batches behind it for ever. */
const UPDATE_TIMEOUT_MS = 50_000;

type AnswersByHoldId = Record<string, LedgerAnswer>;

export async function reserveQuota(context: ActivityContext, pin: Pin, hold: Hold): Promise<LedgerAnswer> {
  const answer = (await sendToLedger(context, { pin, reserve: [hold], release: [] }))[hold.id];
  if (!answer) throw new Error(`The ledger gave no answer for hold ${hold.id}`);
  return answer;
}

export async function releaseQuota(context: ActivityContext, pin: Pin, holdId: string): Promise<void> {
  await sendToLedger(context, { pin, reserve: [], release: [holdId] });
}

/** By scope. */
const batchersOf = memoize<ActivityContext, Map<string, Batcher<LedgerBatch, AnswersByHoldId>>>(() => new Map());

/** Temporal allows ten updates in flight on a workflow, so a worker sends one update at a time, for all its callers. */
function sendToLedger(context: ActivityContext, part: LedgerBatch): Promise<AnswersByHoldId> {
  const batchers = batchersOf(context);
  const batcher =
    batchers.get(part.pin.scope) ?? new Batcher((parts: LedgerBatch[]) => transact(context.client, parts));
  batchers.set(part.pin.scope, batcher);
  return batcher.add(part);
}

function transact(client: Client, parts: LedgerBatch[]): Promise<AnswersByHoldId> {
  const { pin } = parts.findLast(({ reserve }) => reserve.length > 0) ?? (parts[0] as LedgerBatch);
  const batch = {
    pin,
    reserve: parts.flatMap(({ reserve }) => reserve),
    release: parts.flatMap(({ release }) => release),
  };
  const startWorkflowOperation = new WithStartWorkflowOperation(LEDGER_WORKFLOW, {
    workflowId: ledgerId(pin.scope),
    taskQueue: TASK_QUEUES.control,
    workflowIdConflictPolicy: 'USE_EXISTING',
    args: [pin],
    staticSummary: 'Reservations, and the queue for them',
  });
  return client
    .withDeadline(Date.now() + UPDATE_TIMEOUT_MS, () =>
      client.workflow.executeUpdateWithStart(transactUpdate, { args: [batch], startWorkflowOperation }),
    )
    .catch((error: Error) => {
      throw new Failure('WorkerLost', `The ledger did not answer: ${error.message}`);
    });
}
