// A change of registries or settings alone replaces no member. Each member makes the change itself, when its order comes.
import type { Reason } from '../../model/reasons.js';
import type { ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { MemberReport } from '../../protocol/membership.js';
import { assign } from '../runtime/assign.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { expireResolution } from './image.js';
import { isLeaving, isUnsure, type Member } from './members.js';
import { queueOrders } from './orders.js';
import { sameTemplatesOf } from './same-templates.js';
import type { PoolContext } from './state.js';

const FORMER_TEMPLATES_KEPT = 20;
const IS_DOWN: (Reason | undefined)[] = ['ServerError', 'ServerStopped', 'ServerGone', 'NodeUnhealthy'];

export function passOnInPlaceChange(pool: PoolContext, from: ServerTemplate): void {
  const { data, spec } = pool;
  const [before, now] = [templateFingerprint(from), templateFingerprint(spec.server)];
  data.sameTemplates = [...(data.sameTemplates ?? []), before].slice(-FORMER_TEMPLATES_KEPT);
  if (data.rolloutTemplate === before) data.rolloutTemplate = now;
  for (const member of Object.values(data.members)) {
    if (member.template !== before) continue;
    member.template = now;
    member.registering = !isLeaving(member) || undefined;
  }
  // The new registries and groups are checked before the next member is built.
  expireResolution(pool);
  // A retry is answered with a report, also by a member that has nothing to change.
  queueOrders(pool, 'retry', ({ registering }) => registering === true);
}

/**
 * After a change that is not in place, members that were outdated before may differ in their settings alone. Only a
 * member knows its own template, so each is asked.
 */
export function offerSettingsToOutdated(pool: PoolContext, from: ServerTemplate): void {
  const known = [templateFingerprint(from), templateFingerprint(pool.spec.server)];
  const outdated = new Set(
    Object.values(pool.data.members).filter((it) => !known.includes(it.template) && !isLeaving(it) && !isUnsure(it)),
  );
  if (outdated.size === 0 || !patchedInFormat2('settings-in-place')) return;
  for (const member of outdated) member.registering = true;
  queueOrders(pool, 'retry', (member) => outdated.has(member));
}

/**
 * A member asks for a turn before it leaves a registry in order to join it anew. It is out of service meanwhile, so a
 * mistake must stop at the first few. A member that is paused or down cannot get on with it, and holds up no other.
 */
export function giveTurns({ data, policy }: PoolContext): void {
  const able = Object.values(data.members).filter(
    (member) => member.turn && !isLeaving(member) && !member.paused && !IS_DOWN.includes(member.reason),
  );
  const waiting = able.filter(({ turn }) => turn === 'wanted');
  const free = Math.max(1, policy.maxUnavailable) - (able.length - waiting.length);
  for (const member of waiting.slice(0, Math.max(0, free)))
    assign(member, { turn: 'given', queuedOrder: member.queuedOrder ?? 'order' });
}

/** A member that still asks has not had its order yet, or had it before it asked. */
export function applyTurnReport(member: Member, { turn }: MemberReport): void {
  if (turn === 'wanted' && member.turn === 'given') member.queuedOrder ??= 'order';
  else member.turn = turn;
}

/**
 * A member reports its former template until it has had its order. That does not make it outdated, unless neither the
 * member nor the pool has that template, so that nobody can tell what must change.
 */
export function countedTemplate(pool: PoolContext, { template, lacksTemplate }: MemberReport): string {
  const canChange =
    pool.data.sameTemplates?.includes(template) && (!lacksTemplate || sameTemplatesOf(pool).has(template));
  return canChange ? templateFingerprint(pool.spec.server) : template;
}
