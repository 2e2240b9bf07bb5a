// After a restore or a reset, a node may run something that was deployed later than the history ends. No `--replace` or
// delete in that history was meant for that deployment.
import { workflowInfo } from '@temporalio/workflow';
import type { NodeView } from '../../protocol/host.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import type { HostContext } from './state.js';

/** Call this with each reading of the node, before the reading is recorded. */
export function distrustOutdatedConsent(host: HostContext, node: NodeView | undefined): void {
  if (!node?.stamped) return;
  const isNewer = isNewerThanHistory(host, node);
  if (isNewer || wasDeployedSinceStart(host, node))
    withdrawConsent(host, `Node ${node.uuid} is newer than this history.`);
  if (isNewer && host.intent.ending === 'delete' && keepsNewerNode()) host.data.sparesNewerNode = true;
}

export function withdrawConsent({ intent, progress }: HostContext, why: string): void {
  if (!intent.consent.replace || !keepsNewerNode()) return;
  intent.withdrawConsentToReplace();
  progress.addEvent(`${why} To deploy it anew, apply with --replace again.`);
}

function isNewerThanHistory(
  { data: { node: last, deployed, sentImage }, intent }: HostContext,
  node: NodeView,
): boolean {
  const { createdAt, image } = node;
  // An enrollment that was on its way when the delete came gets no further than `enroll`.
  if (!last?.stamped)
    return node.state !== 'enroll' && Date.parse(createdAt ?? '') > (intent.endingAskedAtMs ?? Infinity);
  const enrolledAgain = last.createdAt !== undefined && createdAt !== undefined && createdAt !== last.createdAt;
  return enrolledAgain || (image !== undefined && ![last.image, deployed?.image, sentImage].includes(image));
}

/** For a node that this run sees for the first time. A permit shows that a terminated run's deploy may have ended since. */
function wasDeployedSinceStart({ data, reservation }: HostContext, { image, stateSince }: NodeView): boolean {
  const isExplained = data.node || reservation.hold || image === undefined || image === data.deployed?.image;
  return !isExplained && Date.parse(stateSince ?? '') > workflowInfo().startTime.getTime();
}

function keepsNewerNode(): boolean {
  return patchedInFormat2('keep-newer-node');
}
