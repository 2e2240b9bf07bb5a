// All hosts that a worker waits on share one list of an Ironic's nodes, which costs the same however many hosts ask.
import type { Cloud, Node } from '../../openstack/index.js';
import { Batcher, type LastBatch } from '../support/batcher.js';
import { memoize } from '../support/memoize.js';

const FASTEST_POLL_MS = 300;
const SLOWEST_POLL_MS = 10_000;

/**
 * Ironic's work takes minutes, so the pause is a tenth of the shortest wait. A slow Ironic is polled less often too.
 */
function nextPollAtMs(waitingSinceMs: number[], { endedAtMs, tookMs }: LastBatch): number {
  const youngestMs = Date.now() - Math.max(...waitingSinceMs);
  return endedAtMs + Math.min(SLOWEST_POLL_MS, Math.max(FASTEST_POLL_MS, youngestMs / 10, 2 * tookMs));
}

export async function listNodesByUuid(cloud: Cloud): Promise<Map<string, Node>> {
  return new Map((await cloud.baremetal.listNodes()).map((node) => [node.uuid, node]));
}

const pollOf = memoize((cloud: Cloud) => new Batcher(() => listNodesByUuid(cloud), nextPollAtMs));

/** Ironic leaves a node that has a parent out of its lists. */
export async function listedOrRead(cloud: Cloud, listed: Map<string, Node>, uuid: string): Promise<Node | undefined> {
  return listed.get(uuid) ?? cloud.baremetal.getNode(uuid);
}

/** The node as the next shared list shows it. */
export async function pollNode(cloud: Cloud, uuid: string, waitingSinceMs: number): Promise<Node | undefined> {
  return listedOrRead(cloud, await pollOf(cloud).add(waitingSinceMs), uuid);
}
