// A change of registries alone replaces no member. Each member makes the change itself, when its order comes.
import type { ServerTemplate } from '../../model/spec.js';
import { registrationsOf } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { isSamePlace } from '../../protocol/in-place.js';
import { assign } from '../runtime/assign.js';
import { expireResolution } from './image.js';
import { isInFlight, isLeaving, type Member } from './members.js';
import { queueOrders } from './orders.js';
import type { PoolContext } from './state.js';

const FORMER_TEMPLATES_KEPT = 20;

export function passOnRegistryChange(pool: PoolContext, from: ServerTemplate): void {
  const { data, spec } = pool;
  const [before, now] = [templateFingerprint(from), templateFingerprint(spec.server)];
  data.sameTemplates = [...(data.sameTemplates ?? []), before].slice(-FORMER_TEMPLATES_KEPT);
  if (data.rolloutTemplate === before) data.rolloutTemplate = now;
  const takesTurns = leavesBeforeJoining(from, spec.server);
  for (const member of Object.values(data.members)) {
    if (member.template !== before) continue;
    member.template = now;
    if (isLeaving(member)) continue;
    // A member that has its turn keeps it, as this change may be the one that mends it.
    if (takesTurns && !member.registering && !isInFlight(member)) member.awaitsTurn = true;
    member.registering = true;
  }
  // The new registries are checked before the next member is built.
  expireResolution(pool);
  // A retry is answered with a report, also by a member that has nothing to change.
  queueOrders(pool, 'retry', hasTurn);
}

/** A member is out of service during such a change, so a mistake must stop at the first few. */
export function giveTurns({ data, policy }: PoolContext): void {
  const members = Object.values(data.members).filter((member) => member.registering && !isLeaving(member));
  const free = Math.max(1, policy.maxUnavailable) - members.filter(hasTurn).length;
  const mayStall = ({ state, paused }: Member): number => Number(state !== 'ready' || paused === true);
  const waiting = members.filter(({ awaitsTurn }) => awaitsTurn).sort((a, b) => mayStall(a) - mayStall(b));
  for (const member of waiting.slice(0, Math.max(0, free)))
    assign(member, { awaitsTurn: undefined, queuedOrder: 'retry' });
}

/** A member reports its former template until it has had its order. That does not make it outdated. */
export function countedTemplate({ data, spec }: PoolContext, reported: string): string {
  return data.sameTemplates?.includes(reported) ? templateFingerprint(spec.server) : reported;
}

function hasTurn({ registering, awaitsTurn }: Member): boolean {
  return registering === true && !awaitsTurn;
}

function leavesBeforeJoining(from: ServerTemplate, to: ServerTemplate): boolean {
  const wanted = registrationsOf(to);
  return registrationsOf(from).some((a) => wanted.some((b) => a.registry === b.registry && !isSamePlace(a, b)));
}
