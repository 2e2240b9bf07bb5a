// What `protect: true` refuses, in the words that the client and the workflow both use.
import type { Spec } from './spec.js';

export const LIFT_PROTECTION = 'To lift the protection, first apply its spec without protect: true.';

/** `what` is such as "a delete". A member has its protection from its pool. */
export function protectionRefusal(ref: string, what: string, pool?: string): string {
  return pool
    ? `${ref} is a member of pool/${pool}, which is protected, so ${what} is refused. ${LIFT_PROTECTION}`
    : `${ref} is protected, so ${what} is refused. ${LIFT_PROTECTION}`;
}

/** True if the pool could be left with no member under `to`, and could not under `from`. */
export function scalesToZero(from: Spec, to: Spec): boolean {
  const [before, after] = [boundsOf(from), boundsOf(to)];
  return (before.least > 0 && after.least === 0) || (before.most > 0 && after.most === 0);
}

function boundsOf(spec: Spec): { least: number; most: number } {
  if (spec.kind !== 'Pool') return { least: 1, most: 1 };
  if (!('scaling' in spec)) return { least: spec.replicas, most: spec.replicas };
  const { min = 0, spare = 0, max } = spec.scaling;
  return { least: Math.max(min, spare), most: max };
}
