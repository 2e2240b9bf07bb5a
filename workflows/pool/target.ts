// How many members a pool wants. The count follows from the spec and the leases, and is never stored.
import type { PoolSpec } from '../../model/spec.js';
import { isUnsure } from './members.js';
import type { Roster, Situation } from './situation.js';

/** `demanded` is how many members the leases have or wait for. */
export function targetOf(spec: PoolSpec, demanded = 0): number {
  if (!('scaling' in spec)) return spec.replicas;
  const { min = 0, max, spare = 0 } = spec.scaling;
  return Math.min(max, Math.max(min, demanded + spare));
}

/** How many more members the cloud may hold. A leaving member counts until its server is gone. */
export function roomFor(situation: Situation, roster: Roster): number {
  return (situation.scaling?.max ?? situation.replicas + surgeOf(situation, roster)) - roster.all.length;
}

/** The members that are staying take every place that the pool may fill. */
export function isFull(situation: Situation, roster: Roster): boolean {
  return roomFor(situation, roster) + roster.all.length <= roster.staying.length;
}

/** How many members the stock lacks. Zero or less means none. */
export function shortfall(situation: Situation, roster: Roster): number {
  const { wanted, stock, outdated } = roster;
  return wanted - stock.length + Math.min(outdated.length, surgeOf(situation, roster));
}

function surgeOf({ policy }: Situation, { staying, outdated }: Roster): number {
  return outdated.length > 0 && !staying.some(isUnsure) ? policy.maxSurge : 0;
}
