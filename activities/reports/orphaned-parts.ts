// For `muster orphans`: the stable parts of names that no open workflow has.
import type { Orphan, OrphanedPort } from '../../model/reports.js';
import type { Leftover } from '../../model/status.js';
import { PART_DELETE_ORDER } from '../../protocol/parts.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { listStableParts, type StampedPart } from '../parts/inventory.js';
import { deletePart } from '../parts/ownership.js';
import { deleteOrphan, ownersOf, withoutOpenOwner } from './owners.js';

export interface OrphanedParts {
  orphans: (Orphan | OrphanedPort)[];
  kept: Leftover[];
}

/** With `deleteUntilMs` it deletes them too, but no volume that is to be kept. Their servers must be deleted first. */
export async function findOrphanedParts(
  context: ActivityContext,
  pin: Pin,
  deleteUntilMs?: number,
): Promise<OrphanedParts> {
  const ownerless = await withoutOpenOwner(context.client, pin, await listStableParts(await context.open(pin)));
  const isKept = ({ kind, stamp }: StampedPart): boolean => kind === 'volume' && stamp.onDelete !== 'delete';
  const orphans: OrphanedParts['orphans'] = [];
  for (const kind of PART_DELETE_ORDER) {
    const outcomes = ownerless
      .filter((part) => part.kind === kind && !isKept(part))
      .map(async (part) => {
        const note = deleteUntilMs === undefined ? undefined : await deleteOne(context, pin, part, deleteUntilMs);
        const deleted = deleteUntilMs !== undefined && !note;
        return { kind, id: part.id, name: nameOf(part), owner: ownersOf(part.stamp)[0], deleted, note };
      });
    orphans.push(...(await Promise.all(outcomes)));
  }
  const kept = ownerless.filter(isKept).map((part) => {
    const note = `It waits for ${ownersOf(part.stamp)[0]} to be applied again.`;
    return { kind: part.kind, id: part.id, name: nameOf(part), note };
  });
  return { orphans, kept };
}

function nameOf(part: StampedPart): string {
  return part.kind === 'volume' ? part.volume.name : part.name;
}

/** Returns why the part is not gone, if it is not. */
function deleteOne(
  context: ActivityContext,
  pin: Pin,
  { kind, id, stamp }: StampedPart,
  stuckAtMs: number,
): Promise<string | undefined> {
  return deleteOrphan(context.client, ownersOf(stamp), pin.scope, async () => {
    const outcome = await deletePart(context, { pin, kind, id, owner: stamp, because: 'onDelete', stuckAtMs });
    return outcome === 'gone'
      ? undefined
      : outcome === 'deleting'
        ? 'It is still there.'
        : `Left alone. ${outcome.left}`;
  });
}
