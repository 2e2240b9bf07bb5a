// What boot volumes and data volumes have in common.
import type { Cause, Reason } from '../../model/reasons.js';
import type { Cloud, HttpError } from '../../openstack/index.js';
import { isSameOwner, type Owner } from '../../protocol/stamp.js';
import { asStampedServer } from '../nova/list.js';
import { Failure, faultDetails, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { sharedList } from '../support/shared-list.js';
import { ineffectiveDelete } from './cloud-resource.js';
import { refusalCause } from './send-once.js';

const REFUSALS: Record<number, Reason> = { 403: 'Forbidden', 413: 'QuotaExceeded' };
export const DELETABLE_STATUS = /^(available|error(_restoring|_extending|_managing)?)$/;

export const listAllVolumes = sharedList(async (cloud) =>
  (await cloud.has('volume')) ? cloud.volume.listVolumes() : [],
);

/** Many clouds attach a volume only within the server's zone, while others give Cinder zones of its own. */
export async function findVolumeZone(cloud: Cloud, serverZone: string | undefined): Promise<string | undefined> {
  const [zone] = serverZone?.split(':') ?? [];
  return zone && (await cloud.volume.listAvailabilityZones()).find(({ name }) => name === zone)?.name;
}

/** `what` is such as "the boot volume", and `key` is its place in the spec. */
export function explainVolumeRefusal(error: HttpError, what: string, key: string): Cause {
  const reason = REFUSALS[error.status] ?? 'VolumeFailed';
  // Deleting other volumes does not help with the limit on a single one.
  const isTooBig = error.detail.startsWith('VolumeSizeExceedsLimit');
  const remedy = isTooBig ? `Lower ${key}.sizeGb, or have the per_volume_gigabytes quota raised.` : undefined;
  return { ...refusalCause(error, `Cinder refused ${what}.`, reason), remedy };
}

export async function sendVolumeDelete(cloud: Cloud, id: string): Promise<void> {
  try {
    if (await cloudForWrite(cloud).volume.deleteVolume(id)) return;
    if (DELETABLE_STATUS.test((await cloud.volume.getVolume(id))?.status ?? 'gone'))
      throw ineffectiveDelete(`Cinder answered 404 to the delete of volume ${id}, and still has it.`);
  } catch (error) {
    if (!isServiceError(error, 400)) throw error;
    // Nova deletes a boot volume too, and Cinder answers whoever comes second with the same 400 as for a refusal.
    if (!DELETABLE_STATUS.test((await cloud.volume.getVolume(id))?.status ?? 'gone')) return;
    const remedy = 'Delete its snapshots and take it out of any group. Or leave it behind with muster delete --keep.';
    const details = { ...faultDetails(error), remedy, needsPerson: true };
    throw new Failure('DeleteStuck', `Cinder refuses to delete volume ${id}.`, details);
  }
}

/** On a cloud with soft deletes, the owner's deleted server would keep its volumes and ports, and their quota, for days. */
export async function reclaimSoftDeletedServers(cloud: Cloud, ids: readonly string[], owner: Owner): Promise<void> {
  for (const id of ids) {
    const server = await cloud.compute.getServer(id);
    if (server?.status !== 'SOFT_DELETED' || server.taskState) continue;
    if (isSameOwner(asStampedServer(server)?.stamp, owner)) await cloudForWrite(cloud).compute.reclaimServer(id);
  }
}
