// After a restore or a reset, a node may run something that was deployed later than the history ends. No `--replace` or
// delete in that history was meant for it.
import type { NodeView } from '../../protocol/host.js';
import { patchedInFormat2 } from '../patches.js';
import type { HostRun } from './state.js';

/** Call it with each reading, before that is recorded. */
export function distrustOutdatedConsent(run: HostRun, node: NodeView | undefined): void {
  const { data, state } = run;
  if (!node?.stamped || !isNewer(run, node)) return;
  withdrawConsent(run, `Node ${node.uuid} is newer than this history.`);
  if (state.ending === 'delete' && keepsNewerNode()) data.spared = true;
}

function isNewer({ data: { node: last, deployed, sentImage }, state }: HostRun, node: NodeView): boolean {
  const { createdAt, image } = node;
  // An enrollment that was on its way when the delete came gets no further than `enroll`.
  if (!last?.stamped)
    return node.state !== 'enroll' && Date.parse(createdAt ?? '') > (state.endingAskedAtMs ?? Infinity);
  const enrolledAgain = last.createdAt !== undefined && createdAt !== undefined && createdAt !== last.createdAt;
  return enrolledAgain || (image !== undefined && ![last.image, deployed?.image, sentImage].includes(image));
}

export function withdrawConsent(run: HostRun, why: string): void {
  if (!run.state.consent.replace || !keepsNewerNode()) return;
  run.state.consent.replace = undefined;
  run.note(`${why} To deploy it anew, apply with --replace again.`);
}

function keepsNewerNode(): boolean {
  return patchedInFormat2('keep-newer-node');
}
