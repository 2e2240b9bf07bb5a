// What is read from a list of all of an Ironic's nodes, which costs the same however many hosts ask.
import type { Usage } from '../../model/quota.js';
import { parseRef } from '../../model/ref.js';
import type { Cloud, Node } from '../../openstack/index.js';
import { NODE_MISSING } from '../../protocol/host.js';
import type { Pin } from '../../protocol/pin.js';
import type { AddressedNudge } from '../audit/find-drift.js';
import type { ActivityContext } from '../context.js';
import { Batcher, memoize, type LastBatch } from '../support/batcher.js';
import type { Run } from '../temporal/runs.js';
import { openIronic } from './observe.js';
import { stampOn } from '../ironic/stamp.js';
import { isMoving, nodeDigest } from './view.js';

const FASTEST_POLL_MS = 300;
const SLOWEST_POLL_MS = 10_000;

/** Real steps take minutes, so the pace drops to a tenth of the youngest wait. A slow Ironic is asked less often too. */
function nextPollAtMs(waitingSinceMs: number[], { endedAtMs, tookMs }: LastBatch): number {
  const youngestMs = Date.now() - Math.max(...waitingSinceMs);
  return endedAtMs + Math.min(SLOWEST_POLL_MS, Math.max(FASTEST_POLL_MS, youngestMs / 10, 2 * tookMs));
}

async function nodesByUuid(cloud: Cloud): Promise<Map<string, Node>> {
  return new Map((await cloud.baremetal.listNodes()).map((node) => [node.uuid, node]));
}

const pollOf = memoize((cloud: Cloud) => new Batcher(() => nodesByUuid(cloud), nextPollAtMs));

/** The node as the next shared list shows it. */
export async function pollNode(cloud: Cloud, uuid: string, waitingSinceMs: number): Promise<Node | undefined> {
  return (await pollOf(cloud).add(waitingSinceMs)).get(uuid);
}

/** Counts the hosts that Ironic is working on without a slot: paused, overdue, or of a terminated workflow. */
export async function readHostUsage(context: ActivityContext, pin: Pin, holders: readonly string[]): Promise<Usage> {
  const nodes = await (await openIronic(context, pin)).baremetal.listNodes();
  const uncovered = nodes.filter(isMoving).filter((node) => {
    const { installation, owner = '' } = stampOn(node) ?? {};
    return installation === pin.installation && parseRef(owner)?.kind === 'Host' && !holders.includes(owner);
  });
  return { hosts: { limit: context.options.maxHosts, used: uncovered.length } };
}

/** Audit's look at an Ironic. A host that is at work has no `seen`, and finds things out by itself. */
export async function compareNodes(context: ActivityContext, pin: Pin, runs: Run[]): Promise<AddressedNudge[]> {
  const nodes = await nodesByUuid(await openIronic(context, pin));
  return runs.flatMap(({ ref, memo }) => {
    if (!memo.node?.seen) return [];
    const node = nodes.get(memo.node.uuid);
    return (node ? nodeDigest(node) : NODE_MISSING) === memo.node.seen ? [] : [{ ref, nudge: {} }];
  });
}
