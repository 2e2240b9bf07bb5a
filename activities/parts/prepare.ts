// Makes sure, just before a server's create, that its volumes and ports are free and as the template has them.
import { isDataVolume } from '../../model/parts.js';
import type { DataVolume, ServerTemplate } from '../../model/spec.js';
import type { Cloud } from '../../openstack/index.js';
import type { MatchedPart } from '../../protocol/parts.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, type Owner } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { explainVolumeRefusal, reclaimSoftDeletedServers } from '../server/cinder.js';
import { changeSecurityGroups, groupIdsOrDefault } from '../server/security-groups.js';
import { activityNow } from '../support/clock.js';
import { Failure, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { pollUntil } from '../support/poll-until.js';
import { deviceIdsOf, findHolder, inUse } from './holders.js';
import { describePart, readPart, type CloudPart, type VolumePart } from './inventory.js';
import { restampPart } from './ownership.js';

/** A longer wait for a part shows as a problem. */
const QUIET_WAIT_MS = 60_000;
const POLL_MS = 1000;

export interface PartsRequest {
  pin: Pin;
  owner: Owner;
  template: ServerTemplate;
  parts: MatchedPart[];
}

/** Returns once the volumes and ports are free, and have the template's sizes and security groups. */
export async function prepareParts(context: ActivityContext, request: PartsRequest): Promise<void> {
  const { pin, owner, template, parts } = request;
  const cloud = await context.open(pin);
  let busy: Failure | undefined;
  const areFree = async (): Promise<true | undefined> => {
    busy = await findBusyPart(cloud, request, (volume, wanted) => extend(cloud, volume, wanted));
    return busy ? undefined : true;
  };
  await pollUntil(activityNow() + QUIET_WAIT_MS, areFree, POLL_MS);
  if (busy) throw busy;

  // The last member of this name may have stamped a volume under an `onDelete` that has since been taken back.
  for (const recorded of parts.filter((part) => dataVolumeOf(template, part))) {
    if (dataVolumeOf(template, recorded)?.onDelete !== 'delete')
      await restampPart(context, { ...recorded, pin, owner, to: 'keep' });
  }
  // Nova leaves the groups of a port that it has not made.
  for (const { id, named } of parts.filter(({ kind }) => kind === 'port')) {
    const port = await cloud.network.getPort(id);
    if (!port?.portSecurity || port.deviceId || (named && !template.securityGroups?.length)) continue;
    const add = await groupIdsOrDefault(cloud, template.securityGroups);
    await changeSecurityGroups(cloud, port, { add, remove: named ? [] : port.securityGroupIds });
  }
}

/** Gives what is worth waiting for, and throws what is not. With `grow`, a volume that is too small counts as busy. */
export async function findBusyPart(
  cloud: Cloud,
  { owner, template, parts }: Omit<PartsRequest, 'pin'>,
  grow?: (volume: VolumePart, wanted: DataVolume) => Promise<void>,
): Promise<Failure | undefined> {
  for (const recorded of parts.filter(({ kind }) => kind !== 'address')) {
    const part = await requirePart(cloud, recorded, owner);
    if (recorded.named && part.kind === 'volume' && part.volume.multiattach) continue;
    const holder = await findHolder(cloud, part, owner);
    // The create then finds that server, and is not sent.
    if (holder?.isOwn) return grow ? undefined : inUseForNow(part, `in use by ${holder.description}`);
    if (holder) throw inUse(part, holder);
    const [deviceId] = deviceIdsOf(part);
    if (deviceId) {
      await reclaimSoftDeletedServers(cloud, deviceIdsOf(part), owner);
      return inUseForNow(part, `still attached to server ${deviceId}, which is gone or going`);
    }
    if (part.kind !== 'volume') continue;
    const { status, sizeGb } = part.volume;
    if (status.startsWith('error')) throw brokenVolume(part, !recorded.named && !part.stamp?.id);
    if (status !== 'available') return inUseForNow(part, status);
    const wanted = dataVolumeOf(template, recorded);
    if (grow && wanted && sizeGb < wanted.sizeGb) return grow(part, wanted).then(() => inUseForNow(part, 'extending'));
  }
  return undefined;
}

export function dataVolumeOf({ volumes }: ServerTemplate, { kind, index }: MatchedPart): DataVolume | undefined {
  const entry = kind === 'volume' ? volumes?.[index] : undefined;
  return entry && isDataVolume(entry) ? entry : undefined;
}

export async function requirePart(cloud: Cloud, recorded: MatchedPart, owner: Owner): Promise<CloudPart> {
  const part = await readPart(cloud, recorded);
  if (part && (recorded.named || isSameOwner(part.stamp, owner))) return part;
  const remedy = recorded.named ? undefined : 'Nothing to do: Muster makes another.';
  throw new Failure('PartNotFound', `The ${describePart(recorded)} was deleted or taken, and not by Muster.`, {
    remedy,
  });
}

function inUseForNow(part: CloudPart, state: string): Failure {
  return new Failure('PartBusy', `The ${describePart(part)} is ${state}.`);
}

function brokenVolume(part: VolumePart, isBlank: boolean): Failure {
  const next = isBlank ? 'Muster makes it again.' : "Muster leaves it as it is: ask the cloud's operator to repair it.";
  const remedy = `Cinder's reason is in openstack volume message list. ${next}`;
  return new Failure('VolumeFailed', `The ${describePart(part)} is ${part.volume.status}.`, {
    remedy,
    needsPerson: !isBlank,
  });
}

async function extend(cloud: Cloud, { id }: VolumePart, { sizeGb }: DataVolume): Promise<void> {
  try {
    await cloudForWrite(cloud).volume.extendVolume(id, sizeGb);
  } catch (error) {
    if (!isServiceError(error, 400, 403, 413)) throw error;
    const { reason, message, ...details } = explainVolumeRefusal(error, `to extend volume ${id}`, 'server.volumes');
    throw new Failure(reason, message, details);
  }
}
