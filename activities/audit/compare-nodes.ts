// The audit of an Ironic: compares each node with what its host last read.
import { NODE_MISSING } from '../../protocol/host.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { openIronic } from '../host/pin.js';
import { listedOrRead, listNodesByUuid } from '../host/poll.js';
import { nodeDigest } from '../host/view.js';
import type { Run } from '../temporal/runs.js';
import type { AddressedNudge } from './findings.js';

/** A host that is at work has no `seen` in its memo, and notices changes to its node by itself. */
export async function compareNodes(context: ActivityContext, pin: Pin, runs: Run[]): Promise<AddressedNudge[]> {
  const cloud = await openIronic(context, pin);
  const listed = await listNodesByUuid(cloud);
  const nudges: AddressedNudge[] = [];
  for (const { ref, memo } of runs) {
    if (!memo.node?.seen) continue;
    const node = await listedOrRead(cloud, listed, memo.node.uuid);
    if ((node ? nodeDigest(node) : NODE_MISSING) !== memo.node.seen) nudges.push({ ref, nudge: {} });
  }
  return nudges;
}
