// A change of registries alone replaces no member. Each member makes the change itself, when its order comes.
import type { ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { expireResolution } from './image.js';
import { isLeaving } from './members.js';
import { queueOrders } from './orders.js';
import type { PoolContext } from './state.js';

const FORMER_TEMPLATES_KEPT = 20;

export function passOnRegistryChange(pool: PoolContext, from: ServerTemplate): void {
  const { data, spec } = pool;
  const [before, now] = [templateFingerprint(from), templateFingerprint(spec.server)];
  data.sameTemplates = [...(data.sameTemplates ?? []), before].slice(-FORMER_TEMPLATES_KEPT);
  if (data.rolloutTemplate === before) data.rolloutTemplate = now;
  for (const member of Object.values(data.members)) {
    if (member.template !== before) continue;
    member.template = now;
    member.registering = !isLeaving(member) || undefined;
  }
  // The new registries are checked before the next member is built.
  expireResolution(pool);
  // A retry is answered with a report, also by a member that has nothing to change.
  queueOrders(pool, 'retry', ({ registering }) => registering === true);
}

/** A member reports its former template until it has had its order. That does not make it outdated. */
export function countedTemplate({ data, spec }: PoolContext, reported: string): string {
  return data.sameTemplates?.includes(reported) ? templateFingerprint(spec.server) : reported;
}
