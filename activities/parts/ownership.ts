// Restamping and deleting stable parts. Each write follows a fresh read of the stamp.
import type { Cloud } from '../../openstack/index.js';
import {
  PART_STAMP_KEYS,
  partStampToDescription,
  partStampToMetadata,
  type PartStamp,
} from '../../protocol/part-stamp.js';
import type { PartId } from '../../protocol/parts.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, type Owner } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { DELETABLE_STATUS, reclaimSoftDeletedServers, sendVolumeDelete } from '../server/cinder.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { pollUntil } from '../support/poll-until.js';
import { deviceIdsOf, findHolder } from './holders.js';
import { describePart, listStableParts, readPart, type CloudPart } from './inventory.js';

const POLL_MS = 1000;
/** Even a delete that is known to be stuck gets this long to take effect each time it is sent again. */
const SHORTEST_WAIT_MS = 3000;

/** A part, and the owner that its stamp is expected to name. */
export interface OwnedPart extends PartId {
  pin: Pin;
  owner: Owner;
}

/** `to` is a new owner, `keep` for a volume that is never to be swept, or `nobody`, which takes the stamp off. */
export async function restampPart(
  context: ActivityContext,
  { to, ...target }: OwnedPart & { to: Owner | 'keep' | 'nobody' },
): Promise<void> {
  const cloud = await context.open(target.pin);
  const part = await readPart(cloud, target);
  if (!part?.stamp || !isSameOwner(part.stamp, target.owner)) return;
  if (to === 'nobody') return writeStamp(cloud, part, undefined);
  const change = to === 'keep' ? { onDelete: to } : { installation: to.installation, pool: to.pool };
  await writeStamp(cloud, part, { ...part.stamp, ...change });
}

export async function writeStamp(cloud: Cloud, part: CloudPart, stamp: PartStamp | undefined): Promise<void> {
  const { id } = part;
  const description = stamp ? partStampToDescription(stamp) : '';
  if (part.kind === 'port') return cloudForWrite(cloud).network.updatePort(id, { description });
  if (part.kind === 'address') return void (await cloudForWrite(cloud).network.updateFloatingIp(id, { description }));
  const [present, wanted] = [part.volume.metadata, stamp ? partStampToMetadata(stamp) : {}];
  if (PART_STAMP_KEYS.every((key) => present[key] === wanted[key])) return;
  const others = Object.entries(present).filter(([key]) => !PART_STAMP_KEYS.includes(key));
  await cloudForWrite(cloud).volume.updateVolume(id, { metadata: { ...Object.fromEntries(others), ...wanted } });
}

export interface PartDeletion extends OwnedPart {
  stuckAtMs: number;
  /** Only a volume that is still blank, or whose stamp still says `delete`, is deleted. */
  because?: 'waste' | 'onDelete';
}

/** Deletes the part and waits. `deleting` means: call again. `left` says why the part was not deleted. */
export async function deletePart(
  context: ActivityContext,
  target: PartDeletion,
): Promise<'gone' | 'deleting' | { left: string }> {
  const cloud = await context.open(target.pin);
  const untilMs = Math.max(target.stuckAtMs, activityNow() + SHORTEST_WAIT_MS);
  const outcome = await pollUntil(untilMs, () => tryDelete(cloud, target), POLL_MS);
  if (outcome ?? activityNow() < target.stuckAtMs) return outcome ?? 'deleting';
  const part = await readPart(cloud, target);
  const state = part?.kind === 'volume' ? ` (${part.volume.status})` : '';
  const message = `The ${describePart(part ?? { ...target, name: '' })} is still there${state} after policy.deleteTimeout.`;
  throw new Failure('DeleteStuck', message);
}

async function tryDelete(cloud: Cloud, target: PartDeletion): Promise<'gone' | { left: string } | undefined> {
  const { owner, id, because } = target;
  const part = await readPart(cloud, target);
  // A 404 counts only while the lists work, and agree.
  if (!part) return (await listStableParts(cloud)).some((listed) => listed.id === id) ? undefined : 'gone';
  if (!isSameOwner(part.stamp, owner)) return { left: "It no longer bears this installation's stamp." };
  const holder = await findHolder(cloud, part, owner);
  // A name's own server may run with an address that the spec has dropped.
  const isDropped = holder?.isOwn && part.kind === 'address' && because === 'waste';
  if (holder && !isDropped) return { left: `It is in use by ${holder.description}.` };
  await reclaimSoftDeletedServers(cloud, deviceIdsOf(part), owner);

  if (part.kind !== 'volume') {
    const { network } = cloudForWrite(cloud);
    return (await (part.kind === 'port' ? network.deletePort(id) : network.deleteFloatingIp(id))) ? 'gone' : undefined;
  }
  const mayGo = because === 'waste' ? !part.stamp?.id : because === 'onDelete' && part.stamp?.onDelete === 'delete';
  if (!mayGo) return { left: 'It holds data.' };
  if (DELETABLE_STATUS.test(part.volume.status)) await sendVolumeDelete(cloud, id);
  return undefined;
}
