// What a pool tells its members. An order is first queued on the member, and is sent at the end of a pass.
import { patched } from '@temporalio/workflow';
import { memberRef } from '../../model/ref.js';
import type { ServerTemplate } from '../../model/spec.js';
import { inPlaceSettingsOf, inPlaceValuesOf } from '../../protocol/in-place.js';
import { poolOrderSignal, type PoolOrder } from '../../protocol/membership.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';
import { registriesChangeInPlace } from '../server/in-place.js';
import { batchSize } from './batch-size.js';
import { paceDeletes } from './delete-pace.js';
import { clearBlockedFlags, isLeaving, type Member } from './members.js';
import { distrustsOutdatedSpec, partsCutoffMs } from './newer-members.js';
import { sameTemplatesOf } from './same-templates.js';
import type { PoolContext } from './state.js';

export function queueOrders(
  { data }: PoolContext,
  kind: 'order' | 'retry',
  isAddressed: (member: Member) => boolean = () => true,
): void {
  for (const member of Object.values(data.members)) {
    if (isAddressed(member) && member.queuedOrder !== 'retry') member.queuedOrder = kind;
  }
  data.passIsDue = true;
}

/** Sends as many queued orders as one workflow task should. The next pass sends the rest. */
export async function sendOrders(pool: PoolContext): Promise<void> {
  const { data, intent, spec } = pool;
  const pauseAndEnding = `${intent.paused},${intent.ending}`;
  if (data.lastBroadcast !== pauseAndEnding) {
    const isFirstPass = data.lastBroadcast === undefined && !intent.paused && !intent.ending;
    // A member that was just started to build has all this in its input. A wrong no from `patched` costs only a signal.
    queueOrders(pool, 'order', ({ batch }) => !(isFirstPass && batch !== undefined && patched('no-first-order')));
    if (intent.ending) clearBlockedFlags(data.members);
  }
  data.lastBroadcast = pauseAndEnding;

  const lacking = membersLackingTemplate(pool);
  for (const member of lacking.keys()) member.queuedOrder ??= 'order';

  const queued = Object.entries(data.members).filter(
    ([, { queuedOrder, state }]) => queuedOrder && state !== 'lost' && state !== 'unconfirmed',
  );
  const due = intent.ending === 'delete' ? paceDeletes(queued, data.members) : queued;
  const signals = due.slice(0, due.length && ordersPerTask(spec.server, due.length)).map(async ([slot, member]) => {
    const order = { ...orderFor(pool, member), ...(lacking.has(member) && { template: lacking.get(member) }) };
    if (order.template) member.lacks = undefined;
    member.queuedOrder = member.recalled = undefined;
    data.passIsDue = true;
    if (await signalIfOpen(memberRef(spec.name, Number(slot)), poolOrderSignal, order)) return;
    member.state = 'unconfirmed';
    data.checkMembersAtMs = 0;
  });
  await Promise.all(signals);
}

/** Those whose template the pool can give, each with that template, and as many as one workflow task should send it to. */
function membersLackingTemplate(pool: PoolContext): Map<Member, ServerTemplate | undefined> {
  const { data, intent, spec } = pool;
  const unsure = Object.values(data.members).filter((member) => member.lacks && !isLeaving(member));
  if (unsure.length === 0 || intent.ending) return new Map();
  const templates = sameTemplatesOf(pool);
  const lacking = unsure.map((member) => [member, templates.get(member.lacks ?? '')] as const).filter(([, it]) => it);
  return new Map(lacking.length > 0 && distrustsOutdatedSpec() ? lacking.slice(0, batchSize(spec)) : []);
}

/** The orders of the first release were smaller, as they had no registries and no settings. */
function ordersPerTask(template: ServerTemplate, due: number): number {
  const [before, now] = [batchSize(inPlaceValuesOf(template)), batchSize(inPlaceSettingsOf(template))];
  return now < Math.min(due, before) && registriesChangeInPlace() ? now : before;
}

function orderFor(pool: PoolContext, member: Member): PoolOrder {
  const { intent, spec, data } = pool;
  return {
    paused: intent.paused,
    ending: member.lease ? undefined : (intent.ending ?? (member.dismissed ? 'delete' : undefined)),
    dismissedFor: member.dismissedFor,
    recalled: member.recalled,
    poolEnding: intent.ending,
    askedAtMs: intent.endingAskedAtMs,
    partsCutoffMs: intent.ending && member.hasParts && partsCutoffMs(pool),
    policy: spec.policy,
    protect: spec.protect,
    ...inPlaceSettingsOf(spec.server),
    settingsFor: data.rolloutTemplate === undefined ? undefined : (data.sameTemplates ?? []),
    hasTurn: member.turn === 'given' || undefined,
    foundNewerAtMs: member.foundNewerAtMs,
    released: member.released,
    retry: member.queuedOrder === 'retry' ? { adopt: intent.consent.adopt } : undefined,
  };
}
