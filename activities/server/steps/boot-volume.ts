// A server's boot volume, in Cinder: create, await, list, read, delete and stamp.
import type { Cause, Reason } from '../../../model/reasons.js';
import type { Cloud, HttpError, Volume } from '../../../openstack/index.js';
import type { Pin } from '../../../protocol/pin.js';
import type { Choice } from '../../../protocol/resolved-template.js';
import {
  isSameOwner,
  STAMP_KEYS,
  stampFromDescription,
  stampToDescription,
  stampToMetadata,
  type StampedResource,
} from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { asStampedServer } from '../../nova/list.js';
import { Failure, faultDetails, isServiceError } from '../../support/failures.js';
import { cloudForWrite } from '../../support/freeze-guard.js';
import { pollUntil } from '../../support/poll-until.js';
import { sharedList } from '../../support/shared-list.js';
import { findExistingServer, requireSettledSinceReset } from '../before-create.js';
import { ineffectiveDelete, type CloudResourceDriver, type ResourceState } from '../cloud-resource.js';
import { refusalCause, sendOnce, type CreateOutcome, type ResolvedCreateRequest } from '../send-once.js';

const REFUSALS: Record<number, Reason> = { 403: 'Forbidden', 413: 'QuotaExceeded' };
const POLL_MS = 2000;
const DELETABLE_STATUS = /^(available|error(_restoring|_extending|_managing)?)$/;

export function createBootVolume(context: ActivityContext, request: ResolvedCreateRequest): Promise<CreateOutcome> {
  const { stamp, plan: resolved, choice, template } = request;
  return sendOnce(context, request, {
    async prepare(cloud) {
      const existing = await findExistingServer(cloud, stamp);
      if (existing) return { existing };
      const description = stampToDescription(stamp);
      const namesakes = await cloud.volume.listVolumes({ name: stamp.server });
      const created = namesakes.find((volume) => volume.description === description && volume.status !== 'deleting');
      if (created) return { send: () => Promise.resolve(created) };
      await requireSettledSinceReset(context.client);
      const newVolume = {
        name: stamp.server,
        sizeGb: template.bootVolume?.sizeGb ?? 0,
        type: template.bootVolume?.type,
        availabilityZone: await findVolumeZone(cloud, choice),
        imageId: resolved.imageId,
        description,
        metadata: stampToMetadata(stamp),
      };
      return { send: ({ volume }) => volume.createVolume(newVolume) };
    },
    explainRefusal,
  });
}

/** Many clouds attach a volume only within the server's zone, while others give Cinder zones of its own. */
async function findVolumeZone(cloud: Cloud, choice: Choice): Promise<string | undefined> {
  const [zone] = choice.zone?.split(':') ?? [];
  return zone && (await cloud.volume.listAvailabilityZones()).find(({ name }) => name === zone)?.name;
}

function explainRefusal(error: HttpError): Cause {
  const reason = REFUSALS[error.status] ?? 'VolumeFailed';
  // Deleting other volumes does not help with the limit on a single one.
  const isTooBig = error.detail.startsWith('VolumeSizeExceedsLimit');
  const remedy = isTooBig
    ? 'Lower server.bootVolume.sizeGb, or have the per_volume_gigabytes quota raised.'
    : undefined;
  return { ...refusalCause(error, 'Cinder refused the boot volume.', reason), remedy };
}

/** Returns false if Cinder is still creating the volume at `untilMs`. */
export async function awaitBootVolume(
  context: ActivityContext,
  pin: Pin,
  id: string,
  untilMs: number,
): Promise<boolean> {
  const isCreated = async (): Promise<true | undefined> => {
    const status = (await volumeDriver.read(await context.open(pin), id))?.status ?? 'gone';
    if (status === 'gone' || status.startsWith('error') || status === 'deleting') {
      const remedy =
        "Cinder's reason is in openstack volume message list. Change server.bootVolume, or ask the cloud's operator.";
      throw new Failure('VolumeFailed', `Boot volume ${id} was not made: it is ${status}.`, { remedy });
    }
    // A workflow that was restored from a backup may wait for a volume that has since been attached.
    return ['available', 'reserved', 'attaching', 'in-use'].includes(status) || undefined;
  };
  return (await pollUntil(untilMs, isCreated, POLL_MS)) ?? false;
}

export const listAllVolumes = sharedList(async (cloud) =>
  (await cloud.has('volume')) ? cloud.volume.listVolumes() : [],
);

export const volumeDriver: CloudResourceDriver = {
  list: async (cloud) => (await listAllVolumes(cloud)).flatMap((volume) => asStampedVolume(volume) ?? []),

  async read(cloud, id) {
    const volume = await cloud.volume.getVolume(id);
    if (volume) return { status: volume.status, stamped: asStampedVolume(volume), attachedTo: volume.serverIds };
    await listAllVolumes(cloud); // throws if the 404 cannot be trusted
    return undefined;
  },

  async delete(cloud, id, first) {
    // Nova may be detaching or deleting the volume, or Cinder still creating it. The delete waits until that is over.
    const deleteIfAble = async (state: ResourceState | undefined): Promise<ResourceState | undefined> => {
      const ours = state?.stamped?.stamp.installation === first.stamped?.stamp.installation;
      if (state && ours && DELETABLE_STATUS.test(state.status)) await sendDelete(cloud, id);
      return state;
    };
    await reclaimSoftDeletedServers(cloud, first);
    await deleteIfAble(first);
    return { isGone: async () => !(await deleteIfAble(await volumeDriver.read(cloud, id))), pauseMs: 1000 };
  },

  async stamp(cloud, id, stamp) {
    const present = Object.entries((await cloud.volume.getVolume(id))?.metadata ?? {});
    const others = Object.fromEntries(present.filter(([key]) => !STAMP_KEYS.includes(key)));
    const metadata = { ...others, ...(stamp && stampToMetadata(stamp)) };
    await cloudForWrite(cloud).volume.updateVolume(id, {
      description: stamp ? stampToDescription(stamp) : '',
      metadata,
    });
  },
};

/** Cinder copies descriptions and metadata to clones and restores, so the volume's name must match its stamp too. */
export function asStampedVolume({ id, name, status, description }: Volume): StampedResource | undefined {
  const stamp = stampFromDescription(description);
  return stamp?.server === name
    ? { kind: 'volume', id, name, status, deleting: status === 'deleting', stamp }
    : undefined;
}

async function sendDelete(cloud: Cloud, id: string): Promise<void> {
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

/** On a cloud with soft deletes, the owner's deleted server would keep the volume, and its quota, for days. */
async function reclaimSoftDeletedServers(cloud: Cloud, { stamped, attachedTo = [] }: ResourceState): Promise<void> {
  for (const id of attachedTo) {
    const server = await cloud.compute.getServer(id);
    if (server?.status !== 'SOFT_DELETED' || server.taskState) continue;
    if (stamped && isSameOwner(asStampedServer(server)?.stamp, stamped.stamp)) {
      await cloudForWrite(cloud).compute.reclaimServer(id);
    }
  }
}
