// A balancer takes one change at a time, over all its pools. A worker's calls take turns here. Between workers,
// Octavia's own lock decides, and the loser asks again.
import type { Balancer, BalancerPool, Cloud } from '../../../openstack/index.js';
import { Failure, faultDetails, isServiceError } from '../../support/failures.js';
import type { Progress } from '../driver.js';
import { balancerOf, describeIfStuck, isGoing, requireUsable } from './balancer-state.js';
import { nameOf } from './lookup.js';
import { Sightings } from './sightings.js';

const SHORTEST_PAUSE_MS = 1000;
/** Octavia's reads are costly. The more servers wait for a balancer, the longer each pauses: together, two ask a second. */
const PAUSE_PER_SERVER_MS = 500;
const LONGEST_PAUSE_MS = 30_000;
/** Octavia's times are whole seconds, so a balancer that looks the same for longer than this has not been busy. */
const LONGEST_RACE_MS = 2000;

/** One server's change to one pool. */
export interface Change {
  cloud: Cloud;
  pool: BalancerPool;
  serverId: string;
  /** Shown until the change is through. */
  message: string;
  /** The change removes a member, which deleting the pool or the balancer does too. */
  removes?: boolean;
}

export class Turns {
  private readonly writing = new Set<string>();
  private readonly waiting = new Sightings();
  private readonly refusals = new Sightings();

  /** Sends the write if it is this call's turn and the balancer is free. Either way, the caller has to look again. */
  async tryWrite(change: Change, write: (balancer: Balancer) => Promise<unknown>): Promise<Progress> {
    const { balancerId } = change.pool;
    if (this.writing.has(balancerId)) return this.wait(change);
    this.writing.add(balancerId);
    try {
      const balancer = await readBalancer(change);
      const isFree = balancer.status === 'ACTIVE' && !isGoing(balancer, change.pool);
      if (isFree) await write(balancer).catch((error: unknown) => this.explainRefusal(change, error));
      return this.notYet(change, balancer);
    } finally {
      this.writing.delete(balancerId);
    }
  }

  /** For a change that Octavia has accepted and not finished. */
  async wait(change: Change): Promise<Progress> {
    return this.notYet(change, await readBalancer(change));
  }

  /** Returns if the write only lost a race, and throws otherwise. */
  private async explainRefusal(change: Change, error: unknown): Promise<void> {
    // The member or its pool went after it was read.
    if (isServiceError(error, 404) && error.service === 'load-balancer') return;
    if (isServiceError(error, 403) && /^Quota has been met/.test(error.detail)) {
      throw new Failure('QuotaExceeded', "The project's quota of Octavia members is used up.", {
        ...faultDetails(error),
        remedy: 'Raise it (openstack loadbalancer quota set --member), or delete a member. The server waits for room.',
        repeat: 'call',
      });
    }
    if (!isServiceError(error, 409)) throw error;
    const now = await readBalancer(change);
    if (now.status !== 'ACTIVE') return;
    // A rival's change may have ended just now, or it was a duplicate, which the next call finds. Neither lasts.
    if (this.refusals.note(now.id, `${change.serverId} ${now.changedAt}`) < LONGEST_RACE_MS) return;
    throw new Failure('RegistrationFailed', `Octavia refused a change to pool ${nameOf(change.pool)}.`, {
      ...faultDetails(error),
      remedy: "Muster tries again. If it lasts, act on Octavia's answer, or ask the cloud's operator.",
      repeat: 'call',
    });
  }

  private notYet({ serverId, message }: Change, balancer: Balancer): Progress {
    const pauseMs = this.waiting.countIn(balancer.id) * PAUSE_PER_SERVER_MS;
    const notYetMs = Math.min(Math.max(pauseMs, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    // A server that does not come back after its pause no longer waits.
    this.waiting.note(balancer.id, serverId, 2 * notYetMs);
    return { notYetMs, message, ...describeIfStuck(balancer) };
  }
}

async function readBalancer({ cloud, pool, removes }: Change): Promise<Balancer> {
  const balancer = await balancerOf(cloud, pool);
  if (!(removes && isGoing(balancer, pool))) requireUsable(balancer, pool);
  return balancer;
}
