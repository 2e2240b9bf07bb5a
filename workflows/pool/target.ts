// How many members a pool wants.
import type { PoolSpec } from '../../model/spec.js';
import { isUnsure } from './members.js';
import type { Roster, Situation } from './situation.js';

export function targetOf(spec: PoolSpec): number {
  return spec.replicas;
}

/** How many members the pool lacks and has room for. Zero or less means none. */
export function shortfall({ replicas, policy }: Situation, { all, staying, outdated }: Roster): number {
  const surge = outdated.length > 0 && !staying.some(isUnsure) ? policy.maxSurge : 0;
  // A leaving member counts until its server is gone, so the cloud never holds more than the target plus the surge.
  const room = replicas + surge - all.length;
  const lacking = replicas - (staying.length - outdated.length);
  return Math.min(room, lacking);
}
