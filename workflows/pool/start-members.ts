// Starting the members' workflows.
import { ChildWorkflowCancellationType, ParentClosePolicy, startChild } from '@temporalio/workflow';
import { memberName, memberRef } from '../../model/ref.js';
import type { ServerSpec } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { initialSearchAttributes } from '../../protocol/search-attributes.js';
import { WORKFLOWS } from '../../protocol/workflows.js';
import { choose } from '../choices.js';
import type { provisionServer } from '../server/workflow.js';
import { batchSize } from './batch-size.js';
import type { Member } from './members.js';
import { takeSlot, type PoolRun } from './state.js';

/** Starts as many as one workflow task should; the next pass takes the rest. */
export async function fillSlots(run: PoolRun, slots: readonly number[], resolved: ResolvedTemplate): Promise<void> {
  const { data } = run;
  const choice = choose(resolved, data.avoided, Date.now());
  const plan: ResolvedTemplate = { ...resolved, choices: [choice] };
  const fresh = {
    state: 'building',
    template: templateFingerprint(run.spec.server),
    batch: data.batch,
    choice: choice.label,
  } as const;
  const batch = slots.slice(0, batchSize(run.spec));
  await Promise.all(batch.map((slot) => startMember(run, slot, takeSlot(data, slot, fresh), plan)));
}

/** Gives a workflow to slots that have none, to pick up whatever is there. */
export async function recoverLost(run: PoolRun): Promise<void> {
  const lost = Object.entries(run.data.members).filter(([, { state }]) => state === 'lost');
  const starts = lost.slice(0, lost.length && batchSize(run.spec)).map(([slot, member]) => {
    Object.assign(member, { state: 'unknown', owed: 'order', batch: undefined, choice: undefined });
    return startMember(run, Number(slot), member);
  });
  await Promise.all(starts);
}

async function startMember(run: PoolRun, slot: number, member: Member, plan?: ResolvedTemplate): Promise<void> {
  const { name: pool, cloud, server, policy } = run.spec;
  const spec: ServerSpec = { kind: 'Server', name: memberName(pool, slot), cloud, server, policy };
  const membership = {
    pool,
    slot,
    pin: run.pin,
    plan,
    ...(!plan && { poolEnding: run.state.ending, askedAtMs: run.state.endingAskedAtMs }),
  };
  run.data.news = true;
  try {
    // The id is the fence against a double, and ABANDON lets a member outlive this run of its pool.
    await startChild<typeof provisionServer>(WORKFLOWS.Server.type, {
      workflowId: memberRef(pool, slot),
      taskQueue: WORKFLOWS.Server.taskQueue,
      args: [spec, { member: membership, adopt: plan ? undefined : run.state.consent.adopt }],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
      typedSearchAttributes: initialSearchAttributes(spec, { pool, scope: run.pin.scope }),
      memo: { pin: run.pin },
      staticSummary: `Member ${slot} of pool ${pool}`,
    });
  } catch (error) {
    if (!(error instanceof Error) || error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    Object.assign(member, { state: 'unconfirmed', batch: undefined, choice: undefined });
    run.data.censusAtMs = 0;
  }
}
