// A member's own record of who holds it. The pool decides, but a pool that was terminated or reset may not know what it
// decided before. So the member has the last word on both promises: one holder at most, and no removal under a holder.
import type { LeaseId } from '../../protocol/lease.js';
import type { HolderOrder, PoolOrder } from '../../protocol/membership.js';

/** The member's holder after the order. `isFit`: the member is Ready, and is not paused. */
export function holderAfter(holder: LeaseId | undefined, order: HolderOrder, isFit: boolean): LeaseId | undefined {
  if (holder && holder.uid !== order.released) return holder;
  return isFit || order.granted ? order.lease : undefined;
}

export function refusesToGo(holder: LeaseId | undefined, order: Pick<PoolOrder, 'ending' | 'released'>): boolean {
  return order.ending === 'delete' && holder !== undefined && holder.uid !== order.released;
}
