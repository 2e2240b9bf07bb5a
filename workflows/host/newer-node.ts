// After a restore or a reset, a node may run something that was deployed later than the history ends. No `--replace` or
// delete in that history was meant for it.
import { patched } from '@temporalio/workflow';
import type { NodeView } from '../../model/host.js';
import type { HostRun } from './state.js';

/** Call it with each reading, before that is recorded. */
export function distrustOutdatedConsent(run: HostRun, node: NodeView | undefined): void {
  const { data, state } = run;
  const { node: last, deployed, sentImage } = data;
  if (!node?.stamped || !last?.stamped) return;
  const enrolledAgain =
    last.createdAt !== undefined && node.createdAt !== undefined && node.createdAt !== last.createdAt;
  const deployedAgain = node.image !== undefined && ![last.image, deployed?.image, sentImage].includes(node.image);
  if (!enrolledAgain && !deployedAgain) return;
  withdrawConsent(run, `Node ${node.uuid} is newer than this history.`);
  if (state.ending === 'delete' && keepsNewerNode()) data.spared = true;
}

export function withdrawConsent(run: HostRun, why: string): void {
  if (!run.state.consent.replace || !keepsNewerNode()) return;
  run.state.consent.replace = undefined;
  run.note(`${why} To deploy it anew, apply with --replace again.`);
}

function keepsNewerNode(): boolean {
  return patched('keep-newer-node');
}
