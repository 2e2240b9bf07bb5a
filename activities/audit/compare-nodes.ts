// The audit of an Ironic: compares each node with what its host last read.
import { NODE_MISSING } from '../../protocol/host.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { openIronic } from '../host/pin.js';
import { listNodesByUuid } from '../host/poll.js';
import { nodeDigest } from '../host/view.js';
import type { Run } from '../temporal/runs.js';
import type { AddressedNudge } from './findings.js';

/** A host that is at work has no `seen` in its memo, and notices changes to its node by itself. */
export async function compareNodes(context: ActivityContext, pin: Pin, runs: Run[]): Promise<AddressedNudge[]> {
  const nodes = await listNodesByUuid(await openIronic(context, pin));
  return runs.flatMap(({ ref, memo }) => {
    if (!memo.node?.seen) return [];
    const node = nodes.get(memo.node.uuid);
    return (node ? nodeDigest(node) : NODE_MISSING) === memo.node.seen ? [] : [{ ref, nudge: {} }];
  });
}
