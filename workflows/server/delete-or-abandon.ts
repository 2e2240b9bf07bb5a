// The undo and the abandon that the steps of the server, the boot volume and the floating IP share.
import type { ResourceKind } from '../../model/template.js';
import { DELETE_ORDER, isLiveServer, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import { AttemptFailed } from '../runtime/failures.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { resolveLostCreate } from './lost-create.js';
import { leaveAsNewer, listOwned, noteNewerServerToDelete, ofUnknownAttempts } from './newer-server.js';
import { ownerOf, type Attempt, type CreateRecord, type ServerContext } from './state.js';

/** Deletes the attempt's cloud resource of this kind, and any twin of it, and waits until they are gone. */
export async function deleteCreated(server: ServerContext, attempt: Attempt, kind: ResourceKind): Promise<void> {
  await resolveLostCreate(server, attempt, kind);
  const record = attempt.created[kind];
  if (record?.id) await deleteUntilGone(server, kind, record.id, record);
  else if (kind === 'server' && attempt.created.volume?.id && patchedInFormat2('free-the-volume')) {
    await deleteUnrecordedServer(server, attempt);
  }
  // A gateway that repeats a create also makes a twin, and nobody would look for that once this workflow has ended.
  if (record?.mayHaveTwin || (record?.id && !poolWillFindTwins(server, attempt))) await deleteTwins(server, kind);
  if (kind === 'server' && record?.id) attempt.deletedServerId = record.id;
  delete attempt.created[kind];
}

/** Takes the stamp off the attempt's cloud resource of this kind, and lists it as a leftover. */
export async function abandonCreated(server: ServerContext, attempt: Attempt, kind: ResourceKind): Promise<void> {
  await resolveLostCreate(server, attempt, kind);
  const id = attempt.created[kind]?.id;
  if (id === undefined || isLeftover(server, kind, id)) return;
  const target = { pin: server.pin, kind, id, owner: ownerOf(server) };
  const { leftover, refusal } = await server.call(`Take the stamp off the ${kind}`, (activities) =>
    activities.removeStamp(target),
  );
  const { member } = server.data;
  if (refusal && member && member.poolEnding !== 'keep') {
    const message = `The stamp cannot be taken off ${kind} ${id}, so its pool would take it for a twin and delete it.`;
    const remedy = 'Repair or unlock it, or give up the whole pool with muster delete --keep.';
    throw new AttemptFailed({ reason: 'DeleteStuck', message, remedy, fault: refusal, needsPerson: true });
  }
  const note = refusal && `It still bears the stamp, and will show in muster orphans: ${refusal}`;
  if (leftover) server.progress.addLeftover({ ...leftover, note });
}

/** Deletes twins of this attempt, and what another attempt left half made. Another attempt's server is only reported. */
export async function deleteStrays(server: ServerContext, owned: readonly StampedResource[]): Promise<void> {
  const { data } = server;
  const unknown = ofUnknownAttempts(server, owned, { listHasServers: true });
  const namesakes = unknown.filter(isLiveServer).map(({ id, stamp }) => ({ id, attempt: stamp.attempt }));
  data.namesakes = namesakes.length > 0 ? namesakes : undefined;
  const strays = owned.filter((it) => !unknown.includes(it) && data.attempt?.created[it.kind]?.id !== it.id);
  if (strays.length > 0) await server.waitWhilePaused('Remove strays');
  await deleteAll(server, strays);
}

/** A pool that is being deleted lists the cloud once for all of its members, but only for what was made before the delete. */
function poolWillFindTwins({ data }: ServerContext, attempt: Attempt): boolean {
  return (
    data.member?.poolEnding === 'delete' && (attempt.protected === true || !patchedInFormat2('unready-member-looks'))
  );
}

/** After a restore, the attempt may have got further than its history. Its server would then keep its volume in use for ever. */
async function deleteUnrecordedServer(server: ServerContext, attempt: Attempt): Promise<void> {
  const isOfAttempt = ({ stamp }: StampedResource): boolean => stamp.attempt === attempt.id;
  const servers = (await listOwned(server, ['server'])).filter(isOfAttempt);
  const mayHaveAddress = servers.length > 0 && server.spec.server.floatingIp;
  const addresses = mayHaveAddress ? (await listOwned(server, ['address'])).filter(isOfAttempt) : [];
  await deleteAll(server, [...addresses, ...servers]);
}

async function deleteTwins(server: ServerContext, kind: ResourceKind): Promise<void> {
  const owned = await listOwned(server, [kind]);
  const unknown = ofUnknownAttempts(server, owned, { listHasServers: kind === 'server' });
  const twins = owned.filter((it) => !unknown.includes(it));
  await deleteAll(server, twins);
  leaveAsNewer(server, unknown);
  noteNewerServerToDelete(server, unknown);
}

export async function deleteAll(server: ServerContext, resources: readonly StampedResource[]): Promise<void> {
  const provablyOurs = resources.filter((resource) => !mayBeCopy(resource));
  for (const kind of DELETE_ORDER) {
    for (const resource of provablyOurs) if (resource.kind === kind) await deleteUntilGone(server, kind, resource.id);
  }
}

async function deleteUntilGone(
  server: ServerContext,
  kind: ResourceKind,
  id: string,
  record: CreateRecord = {},
): Promise<void> {
  const { progress } = server;
  const stuckAtMs = (record.deletingSinceMs ??= Date.now()) + server.policy.deleteTimeoutMs;
  const target = { pin: server.pin, kind, id, owner: ownerOf(server), stuckAtMs };
  let outcome = 'deleting';
  while (outcome === 'deleting') {
    outcome = await server.call(`Delete the ${kind}`, (activities) => activities.deleteOwned(target), 'cancellable');
  }
  if (outcome === 'gone') return progress.addEvent(`Deleted ${kind} ${id}.`);
  progress.addEvent(`Left ${kind} ${id} alone, as it no longer bears this installation's stamp.`);
  progress.addLeftover({ kind, id, name: server.spec.name, note: "It no longer bears this installation's stamp." });
}

/** A webhook's leftover has the server's id too, and the first release took that leftover for the server's own. */
function isLeftover({ progress }: ServerContext, kind: ResourceKind, id: string): boolean {
  const listed = progress.leftovers.filter((leftover) => leftover.id === id);
  return (
    listed.some((leftover) => leftover.kind === kind) || (listed.length > 0 && !patchedInFormat2('unstamp-registered'))
  );
}
