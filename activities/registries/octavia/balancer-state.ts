// Octavia answers the same 409 for a balancer that is busy, broken or being deleted. Only reading it tells them apart.
import type { Balancer, BalancerPool, Cloud } from '../../../openstack/index.js';
import { activityNow } from '../../support/clock.js';
import { Failure } from '../../support/failures.js';
import type { Progress } from '../driver.js';
import { nameOf } from './lookup.js';

/** A change takes seconds. If Octavia's worker dies during one, the balancer stays pending until it is repaired. */
const STUCK_AFTER_MS = 3 * 60_000;

export async function balancerOf(cloud: Cloud, pool: BalancerPool): Promise<Balancer> {
  const balancer = await cloud.loadBalancer.getBalancer(pool.balancerId);
  if (balancer) return balancer;
  // The next call finds that the pool has gone too.
  throw new Failure('LoadBalancerNotFound', `The load balancer of pool ${nameOf(pool)} has been deleted.`, {
    repeat: 'call',
  });
}

export function isGoing(balancer: Balancer, pool: BalancerPool): boolean {
  return balancer.status === 'PENDING_DELETE' || pool.status === 'PENDING_DELETE';
}

/** Throws if waiting would not make the balancer take a write. */
export function requireUsable(balancer: Balancer, pool: BalancerPool): void {
  const parts = [
    [`Load balancer ${nameOf(balancer)}, which has pool ${nameOf(pool)},`, balancer.status],
    [`Octavia pool ${nameOf(pool)}`, pool.status],
  ];
  for (const [part, status] of parts) {
    if (status === 'ERROR') throw new Failure('LoadBalancerFailed', `${part} is in ERROR, and takes no changes.`);
    if (status === 'PENDING_DELETE') {
      const remedy = 'Create the pool again, or apply a spec that names another.';
      throw new Failure('LoadBalancerFailed', `${part} is being deleted.`, { remedy });
    }
  }
}

/** What to show for a balancer that has been busy with one change for too long. */
export function describeIfStuck(balancer: Balancer): Progress | undefined {
  const { status, changedAt = '' } = balancer;
  const stuck = status.startsWith('PENDING_') && activityNow() - Date.parse(changedAt) > STUCK_AFTER_MS;
  if (!stuck) return undefined;
  return {
    message: `Load balancer ${nameOf(balancer)} seems stuck in ${status}, and takes no changes.`,
    remedy: `Ask the cloud's operator to look at Octavia's worker, and to reset load balancer ${balancer.id}.`,
  };
}
