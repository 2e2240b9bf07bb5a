// After a restore or a reset, the cloud may hold a server of this name that the history does not know. That server is
// newer than the history, so it is picked up or reported, and never deleted or built beside.
import type { ServerDiscovery } from '../../activities/index.js';
import type { Cause } from '../../model/reasons.js';
import type { ResourceKind } from '../../model/template.js';
import { DELETE_ORDER, isLiveServer, madeAfter, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import { releaseHold } from '../ledger/holds.js';
import { patchedInFormat2 } from '../patches.js';
import { ownerOf, type ServerRun } from './state.js';

export function findAll(run: ServerRun, kinds: readonly ResourceKind[] = DELETE_ORDER): Promise<StampedResource[]> {
  return run.call('List what bears its stamp', (steps) => steps.findOwned(run.pin, kinds, ownerOf(run)));
}

/** Histories of the first release removed whatever bore the stamp. Ask only where that would differ. */
export function cloudOutranksHistory(): boolean {
  return patchedInFormat2('cloud-outranks-history');
}

/** For a workflow without a live server of its own. Says whether the cloud has one, which is then to be picked up. */
export async function yieldToNewerServer(run: ServerRun): Promise<boolean> {
  const found = (await findAll(run, ['server'])).find(isLiveServer);
  if (found) await startOver(run, found);
  return found !== undefined;
}

/** Forgets the attempt without undoing it: whoever made the newer server has done that, or has finished it. */
export async function startOver(run: ServerRun, found: StampedResource): Promise<void> {
  const { data, state } = run;
  if (state.hold) await releaseHold(run, state.hold.id);
  run.note(`Found server ${found.id}, which is newer than this history.`);
  data.attempt = data.health = data.nudge = data.namesakes = data.failure = undefined;
  Object.assign(data, { surveyed: false, foundNewerAtMs: Date.now() });
  if (data.member) data.member.plan = undefined;
  // The consent was for a server that the history knows.
  state.consent.replace = state.problem = undefined;
  run.lookAgain();
  run.show('Provisioning');
}

/** What in a list belongs to a live server of another attempt. Without the servers in it, any part may. */
export function ofUnknownAttempts(
  run: ServerRun,
  listed: readonly StampedResource[],
  hasServers: boolean,
): StampedResource[] {
  const live = new Set(listed.filter((it) => it.kind === 'server' && !it.deleting).map(({ stamp }) => stamp.attempt));
  const unknown = listed.filter(
    ({ stamp }) => stamp.attempt !== run.data.attempt?.id && (!hasServers || live.has(stamp.attempt)),
  );
  return unknown.length > 0 && cloudOutranksHistory() ? unknown : [];
}

/** A delete that has yet to look is not for a server that was made after it was asked for. Gives the rest. */
export function sparingNewer(run: ServerRun, survey: ServerDiscovery): ServerDiscovery {
  const { own, quietAtMs, terminatedAtMs = 0 } = survey;
  const { ending, endingAskedAtMs = Infinity } = run.state;
  const newer = ending === 'delete' ? madeAfter(own, Math.max(endingAskedAtMs, quietAtMs, terminatedAtMs)) : [];
  if (newer.length === 0 || !cloudOutranksHistory()) return survey;
  listAsNewer(run, newer);
  // Whoever made that server has seen to any create that was on its way.
  return { ...survey, quietAtMs: 0, own: own.filter((owned) => !newer.includes(owned)) };
}

/** After a rollback the next attempt picks them up, and after a member its pool does. Otherwise a person must. */
export function listAsNewer(run: ServerRun, newer: readonly StampedResource[]): void {
  if (!run.state.ending || run.data.member) return;
  for (const { kind, id, name } of newer.filter((owned) => !mayBeCopy(owned))) {
    run.keep({ kind, id, name, note: 'It is newer than this history. Apply the spec to pick it up.' });
  }
}

export function namesakesCause({ data, spec }: ServerRun): Cause | undefined {
  if (!data.namesakes) return undefined;
  const others = data.namesakes.map(({ id }) => id).join(', ');
  return {
    reason: 'HistoryOutdated',
    message: `Beside its server ${data.attempt?.made.server?.id}, the cloud has ${others}, also stamped ${spec.name}.`,
    remedy: 'Delete all but one with openstack server delete. Muster goes on with the one that is left.',
  };
}
