// The only ways in which a stable part goes. No rollback is among them.
import { deletableVolumesOf } from '../../../model/parts.js';
import type { Part } from '../../../model/status.js';
import { NAME_USED_AGAIN, PART_DELETE_ORDER, partAsLeftover, type UnusedPart } from '../../../protocol/parts.js';
import { ownerOf, type ServerContext } from '../state.js';
import { resolveLostPart } from './create.js';
import { isNameUsedAgain, removalCutoffMs } from './newer.js';
import { forgetPart, listParts, partsOf } from './survey.js';

/** For a name that stays: removes what its template has no use for. A volume that may hold data is kept. */
export async function removeUnusedParts(server: ServerContext, unused: readonly UnusedPart[]): Promise<void> {
  for (const part of inDeleteOrder(unused)) {
    if (part.kind !== 'volume' || part.isWaste) await deletePart(server, part, 'waste');
    else if (part.onDelete === 'delete') await restamp(server, part, 'keep');
  }
}

/**
 * For a name that goes. A volume is deleted only if the spec and the volume's own stamp both say so. The stamp follows
 * the spec while a server runs with the volume, so neither a restored spec nor a new one deletes what it never had.
 */
export async function releaseParts(server: ServerContext): Promise<void> {
  const all = await listAll(server);
  if (isNameUsedAgain(server, all)) return spareParts(server, all);
  const isInDoubt = server.data.member?.keepsVolumes;
  for (const part of all) {
    const isAsked = deletableVolumesOf(server.spec.server).includes(part.name);
    if (part.kind !== 'volume' || part.isWaste || (isAsked && part.onDelete === 'delete' && !isInDoubt)) {
      const left = await deletePart(server, part, part.isWaste ? 'waste' : 'onDelete');
      if (left) leave(server, part, left);
      continue;
    }
    if (part.onDelete === 'delete') await restamp(server, part, 'keep');
    const because = isInDoubt
      ? 'the pool had lost its history, and could not tell which name was to go'
      : 'no server has run with it under onDelete: delete';
    const why = isAsked ? `Kept, as ${because}.` : 'Kept.';
    leave(server, part, `${why} The next ${server.spec.name} with a volume ${part.name} takes it up.`);
  }
  server.data.parts = undefined;
}

/** The spec has taken back an `onDelete: delete`. `muster orphans` goes by the stamp, so that must follow in any state. */
export function mustMarkKept({ data, spec, intent }: ServerContext): boolean {
  const stillDeletable = deletableVolumesOf(spec.server);
  return !intent.paused && data.parts?.deletable?.some((name) => !stillDeletable.includes(name)) === true;
}

export async function markKept(server: ServerContext): Promise<void> {
  const deletable = deletableVolumesOf(server.spec.server);
  for (const part of (await listParts(server)).unused) {
    if (part.onDelete === 'delete' && !deletable.includes(part.name)) await restamp(server, part, 'keep');
  }
  partsOf(server).deletable = deletable;
  if (server.data.attempt) server.data.attempt.partsClaimedFor = undefined;
}

/** `delete --keep`. */
export async function abandonParts(server: ServerContext): Promise<void> {
  const all = await listAll(server);
  if (isNameUsedAgain(server, all)) return spareParts(server, all);
  for (const part of all) {
    // Listed first, as a part without its stamp is not found again.
    leave(server, part);
    await restamp(server, part, 'nobody');
    forgetPart(server, part.id);
  }
  server.data.parts = undefined;
}

/** A pool that goes on gets the name back. Otherwise the parts are leftovers. */
function spareParts(server: ServerContext, all: readonly UnusedPart[]): void {
  const { data, progress } = server;
  progress.addEvent('Left its stable parts alone, as the name has been used again since this history.');
  if (data.member && !data.member.poolEnding) {
    data.parts = { known: all.map(({ kind, id }) => ({ kind, id })), sparedAfterMs: removalCutoffMs(server) };
    return;
  }
  for (const part of all) leave(server, part, NAME_USED_AGAIN);
  data.parts = undefined;
}

async function listAll(server: ServerContext): Promise<UnusedPart[]> {
  await resolveLostPart(server);
  return inDeleteOrder((await listParts(server)).unused);
}

function inDeleteOrder(parts: readonly UnusedPart[]): UnusedPart[] {
  return PART_DELETE_ORDER.flatMap((kind) => parts.filter((part) => part.kind === kind));
}

function restamp(server: ServerContext, { kind, id }: Part, to: 'keep' | 'nobody'): Promise<void> {
  const summary = to === 'keep' ? 'Mark the volume as kept' : `Take the stamp off the ${kind}`;
  return server.call(summary, (activities) =>
    activities.restampPart({ pin: server.pin, owner: ownerOf(server), kind, id, to }),
  );
}

/** Gives the reason why the part was left, if it was. */
async function deletePart(
  server: ServerContext,
  { kind, id }: Part,
  because: 'waste' | 'onDelete',
): Promise<string | undefined> {
  const parts = partsOf(server);
  if (parts.deleting?.id !== id) parts.deleting = { id, sinceMs: Date.now() };
  const stuckAtMs = parts.deleting.sinceMs + server.policy.deleteTimeoutMs;
  const target = { pin: server.pin, owner: ownerOf(server), kind, id, because, stuckAtMs };
  for (;;) {
    const outcome = await server.call(
      `Delete the ${kind}`,
      (activities) => activities.deletePart(target),
      'cancellable',
    );
    if (outcome === 'deleting') continue;
    parts.deleting = undefined;
    server.progress.addEvent(
      outcome === 'gone' ? `Deleted ${kind} ${id}.` : `Left ${kind} ${id} alone. ${outcome.left}`,
    );
    if (outcome !== 'gone') return outcome.left;
    return void forgetPart(server, id);
  }
}

function leave({ progress, spec }: ServerContext, part: Part, note?: string): void {
  progress.addLeftoverOnce(partAsLeftover(spec.name, part, note));
}
