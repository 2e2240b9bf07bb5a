// After a restore or a reset, the cloud may hold a server of this name that the history does not know. That server is
// newer than the history, so it is picked up or reported. Only a later delete removes it, and no server is built beside it.
import type { ServerDiscovery } from '../../activities/index.js';
import type { Cause } from '../../model/reasons.js';
import { resourceKindsOf, type ResourceKind } from '../../model/template.js';
import { DELETE_ORDER, isLiveServer, madeAfter, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import { releaseHold } from '../ledger/holds.js';
import { activities } from '../runtime/activities.js';
import { assign } from '../runtime/assign.js';
import { causeOf } from '../runtime/failures.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { hasNoServer, ownerOf, type ServerContext } from './state.js';

const NEWER_NOTE = 'It is newer than this history. Apply the spec to pick it up.';

/** The first release deleted whatever bore the stamp. Ask only where the outcome would differ, as asking adds a marker. */
export function cloudOutranksHistory(): boolean {
  return patchedInFormat2('cloud-outranks-history');
}

/** All that bears this server's stamp, from any attempt. */
export function listOwned(
  server: ServerContext,
  kinds: readonly ResourceKind[] = DELETE_ORDER,
): Promise<StampedResource[]> {
  return server.call('List what bears its stamp', (activities) =>
    activities.findOwned(server.pin, kinds, ownerOf(server)),
  );
}

/** Follows up what the audit has seen, unless the workflow has made a server of its own meanwhile. */
export async function checkForNewerServer(server: ServerContext): Promise<void> {
  const { data } = server;
  if (data.discovered && hasNoServer(data)) await yieldToNewerServer(server);
  data.newerServerSeen = undefined;
}

/** For a workflow without a live server. If the cloud has a live server with its stamp, starts over and gives true. */
export async function yieldToNewerServer(server: ServerContext): Promise<boolean> {
  const newer = (await listOwned(server, ['server'])).find(isLiveServer);
  if (newer) await startOverFrom(server, newer);
  return newer !== undefined;
}

/** A workflow that ends without a server would make no call to the cloud, and so leave a newer server unmentioned. */
export function mustLookBeforeEnding({ data, progress }: ServerContext): boolean {
  // With leftovers, this is a removal that is being tried again, and what it has listed as kept stays.
  const hasNothing = data.discovered && hasNoServer(data) && progress.leftovers.length === 0;
  return !data.member && hasNothing && patchedInFormat2('look-before-ending');
}

/**
 * One try, as a cloud that is down must not keep a workflow that has made nothing from ending. Gives what other attempts
 * left half made, unless there is a newer server: discovery then sees to all of it.
 */
export async function lookBeforeEnding(server: ServerContext): Promise<StampedResource[]> {
  const owned = await activities('List what bears its stamp')
    .findOwned(server.pin, resourceKindsOf(server.spec.server), ownerOf(server))
    .catch((error: unknown) => void causeOf(error));
  const newer = owned?.find(isLiveServer);
  if (!newer)
    return owned?.filter(({ kind, stamp }) => kind !== 'server' && stamp.attempt !== server.data.attempt?.id) ?? [];
  await startOverFrom(server, newer);
  server.progress.setPhase('Deleting');
  return [];
}

/**
 * Goes back to Discovering, which picks up the newer server. The attempt is forgotten without a rollback: the run that
 * made the newer server has finished that attempt, or undone it.
 */
export async function startOverFrom(server: ServerContext, newer: { id: string }): Promise<void> {
  const { data, progress, reservation } = server;
  if (reservation.hold) await releaseHold(server, reservation.hold.id);
  progress.addEvent(`Found server ${newer.id}, which is newer than this history.`);
  data.attempt = data.unhealthy = data.nudge = data.namesakes = data.failure = undefined;
  assign(data, { discovered: false, foundNewerAtMs: Date.now() });
  if (data.member) data.member.plan = undefined;
  // The consent was for a server that the history knows.
  withdrawReplace(server);
  progress.clearProblem();
  server.retries.skipBackoff();
  progress.setPhase('Provisioning');
}

/** The spec still asks for a new server, so its settings must not be put on the old one instead. */
export function withdrawReplace({ data, intent }: ServerContext): void {
  if (intent.consent.replace) data.replaceWasWithdrawn = true;
  intent.withdrawConsentToReplace();
}

/**
 * The cloud resources that may belong to a newer server. If the list has the servers, those are the cloud resources of
 * another attempt whose server is live. If it does not, that cannot be told, so all of another attempt's count.
 */
export function ofUnknownAttempts(
  { data }: ServerContext,
  owned: readonly StampedResource[],
  { listHasServers }: { listHasServers: boolean },
): StampedResource[] {
  const live = new Set(owned.filter((it) => it.kind === 'server' && !it.deleting).map(({ stamp }) => stamp.attempt));
  const unknown = owned.filter(
    ({ stamp }) => stamp.attempt !== data.attempt?.id && (!listHasServers || live.has(stamp.attempt)),
  );
  return unknown.length > 0 && cloudOutranksHistory() ? unknown : [];
}

/** A delete is not meant for a server that was made after the delete was asked for. Gives the discovery without such servers. */
export function withoutServersNewerThanDelete(server: ServerContext, discovery: ServerDiscovery): ServerDiscovery {
  const { own, quietAtMs, terminatedAtMs = 0 } = discovery;
  const { ending, endingAskedAtMs = Infinity } = server.intent;
  const newer = ending === 'delete' ? madeAfter(own, Math.max(endingAskedAtMs, quietAtMs, terminatedAtMs)) : [];
  if (newer.length === 0 || !cloudOutranksHistory()) return discovery;
  leaveAsNewer(server, newer);
  // The run that made the newer server has already waited out any create that was on its way.
  return { ...discovery, quietAtMs: 0, own: own.filter((resource) => !newer.includes(resource)) };
}

/** Lists newer cloud resources as leftovers, unless the next attempt or the member's pool will pick them up. */
export function leaveAsNewer({ intent, data, progress }: ServerContext, newer: readonly StampedResource[]): void {
  if (!intent.ending || data.member) return;
  for (const { kind, id, name } of newer.filter((resource) => !mayBeCopy(resource))) {
    progress.addLeftover({ kind, id, name, note: NEWER_NOTE });
  }
}

/** A delete is meant for a server that was there when it was asked for, unless a person was told to choose between two. */
export function noteNewerServerToDelete({ intent, data }: ServerContext, newer: readonly StampedResource[]): void {
  if (intent.ending !== 'delete' || !data.endingHasTime || data.member || data.namesakes) return;
  const spared = madeAfter(newer, intent.endingAskedAtMs);
  data.newerServerToDelete ??= newer.find((it) => isLiveServer(it) && !spared.includes(it))?.id;
}

/** Discovery then picks that server up, and lists again whatever is newer than the delete. */
export async function startOverToDelete(server: ServerContext, id: string): Promise<void> {
  const { data, progress } = server;
  await startOverFrom(server, { id });
  data.newerServerToDelete = undefined;
  progress.takeBackLeftovers(progress.leftovers.filter(({ note }) => note === NEWER_NOTE).map((it) => it.id));
  progress.setPhase('Deleting');
}

export function namesakesCause({ data, spec }: ServerContext): Cause | undefined {
  if (!data.namesakes) return undefined;
  const others = data.namesakes.map(({ id }) => id).join(', ');
  return {
    reason: 'HistoryOutdated',
    message: `Beside its server ${data.attempt?.created.server?.id}, the cloud has ${others}, also stamped ${spec.name}.`,
    remedy: 'Delete all but one with openstack server delete. Muster goes on with the one that is left.',
  };
}
