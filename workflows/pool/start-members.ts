// Starts the members' workflows, as children of the pool.
import { ChildWorkflowCancellationType, ParentClosePolicy, startChild } from '@temporalio/workflow';
import { hasStableParts } from '../../model/parts.js';
import { memberName, memberRef } from '../../model/ref.js';
import type { ServerSpec } from '../../model/spec.js';
import { isSpread } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Purpose } from '../../protocol/ledger.js';
import type { Membership } from '../../protocol/membership.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { initialSearchAttributes } from '../../protocol/search-attributes.js';
import { CANCEL_NOTICE, WORKFLOWS } from '../../protocol/workflows.js';
import { assign } from '../runtime/assign.js';
import type { provisionServer } from '../server/workflow.js';
import { batchSize } from './batch-size.js';
import { choicePicker } from './launch.js';
import { cancelHolderOrder } from './leases.js';
import type { Member } from './members.js';
import { partsCutoffMs } from './newer-members.js';
import { addMember, type PoolContext } from './state.js';

/** Starts as many members as one workflow task should. The next pass starts the rest. */
export async function startMembers(
  pool: PoolContext,
  launches: ReadonlyMap<number, Purpose | undefined>,
  template: ResolvedTemplate,
): Promise<void> {
  const { data, spec } = pool;
  const choose = choicePicker(pool, template);
  const member = {
    state: 'building',
    template: templateFingerprint(spec.server),
    batch: data.batch,
    ...(hasStableParts(spec.server) && ({ hasParts: true, untried: true } as const)),
  } as const;
  const starts = [...launches].slice(0, batchSize(spec)).map(([slot, purpose]) => {
    const [choice, parts] = [choose(slot), data.vacancies?.[slot]?.parts];
    const zone = isSpread(spec.server) ? choice.zone : undefined;
    const added = addMember(data, slot, {
      ...member,
      choice: choice.label,
      zone,
      purpose,
      unreserved: purpose && true,
    });
    return startMember(pool, slot, added, { plan: { ...template, choices: [choice] }, parts });
  });
  await Promise.all(starts);
}

/** Gives each of these slots that is a vacancy a member which removes the name's parts. */
export async function clearVacancies(pool: PoolContext, slots: readonly number[]): Promise<void> {
  const { data, spec } = pool;
  const keepsVolumes = pool.intent.ending ? undefined : data.namesAreInDoubt;
  const vacant = slots.filter((slot) => data.vacancies?.[slot]);
  const starts = vacant.slice(0, batchSize(spec)).map((slot) => {
    const parts = data.vacancies?.[slot]?.parts;
    const member = {
      state: 'leaving',
      template: templateFingerprint(spec.server),
      clearing: true,
      dropped: true,
    } as const;
    return startMember(pool, slot, addMember(data, slot, member), { parts, clears: true, keepsVolumes });
  });
  await Promise.all(starts);
}

/** Gives a workflow to each slot that has lost its own. That workflow builds nothing, and picks up what the slot holds. */
export async function restartLostMembers(pool: PoolContext): Promise<void> {
  const lost = Object.entries(pool.data.members).filter(([, { state }]) => state === 'lost');
  const starts = lost.slice(0, lost.length && batchSize(pool.spec)).map(([slot, member]) => {
    assign(member, { state: 'unknown', queuedOrder: 'order', batch: undefined, choice: undefined });
    cancelHolderOrder(member);
    return startMember(pool, Number(slot), member);
  });
  await Promise.all(starts);
}

async function startMember(
  pool: PoolContext,
  slot: number,
  member: Member,
  { plan: resolved, parts, ...clearing }: Pick<Membership, 'plan' | 'parts' | 'clears' | 'keepsVolumes'> = {},
): Promise<void> {
  const { data, intent, pin } = pool;
  const { name, cloud, protect, server, policy } = pool.spec;
  const spec: ServerSpec = { kind: 'Server', name: memberName(name, slot), cloud, protect, server, policy };
  const membership: Membership = {
    pool: name,
    slot,
    pin,
    plan: resolved,
    purpose: resolved && member.purpose,
    parts: parts ?? (member.hasParts && []),
    ...clearing,
    partsCutoffMs: clearing.clears && partsCutoffMs(pool),
    ...(!resolved && !member.lease && { poolEnding: intent.ending, askedAtMs: intent.endingAskedAtMs }),
  };
  data.passIsDue = true;
  try {
    // The workflow id keeps a slot from having two members, and ABANDON lets a member outlive this run of its pool.
    await startChild<typeof provisionServer>(WORKFLOWS.Server.type, {
      workflowId: memberRef(name, slot),
      taskQueue: WORKFLOWS.Server.taskQueue,
      args: [spec, { member: membership, adopt: resolved && !member.hasParts ? undefined : intent.consent.adopt }],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
      typedSearchAttributes: initialSearchAttributes(spec, { pool: name, scope: pin.scope }),
      memo: { pin },
      staticSummary: `Member ${slot} of pool ${name}. ${CANCEL_NOTICE}`,
    });
  } catch (error) {
    if (!(error instanceof Error) || error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    assign(member, { state: 'unconfirmed', batch: undefined, choice: undefined });
    data.checkMembersAtMs = 0;
  }
}
