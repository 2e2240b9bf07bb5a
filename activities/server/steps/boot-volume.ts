// A server's boot volume, in Cinder: create, await, list, read, delete and stamp.
import type { Volume } from '../../../openstack/index.js';
import type { Pin } from '../../../protocol/pin.js';
import {
  STAMP_KEYS,
  stampFromDescription,
  stampToDescription,
  stampToMetadata,
  type StampedResource,
} from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { Failure } from '../../support/failures.js';
import { cloudForWrite } from '../../support/freeze-guard.js';
import { pollUntil } from '../../support/poll-until.js';
import { findExistingServer, requireSettledSinceReset } from '../before-create.js';
import {
  DELETABLE_STATUS,
  explainVolumeRefusal,
  findVolumeZone,
  listAllVolumes,
  reclaimSoftDeletedServers,
  sendVolumeDelete,
} from '../cinder.js';
import type { CloudResourceDriver, ResourceState } from '../cloud-resource.js';
import { sendOnce, type CreateOutcome, type ResolvedCreateRequest } from '../send-once.js';

const POLL_MS = 2000;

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
        availabilityZone: await findVolumeZone(cloud, choice.zone),
        imageId: resolved.imageId,
        description,
        metadata: stampToMetadata(stamp),
      };
      return { send: ({ volume }) => volume.createVolume(newVolume) };
    },
    explainRefusal: (refusal) => explainVolumeRefusal(refusal, 'the boot volume', 'server.bootVolume'),
  });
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
      if (state && ours && DELETABLE_STATUS.test(state.status)) await sendVolumeDelete(cloud, id);
      return state;
    };
    if (first.stamped) await reclaimSoftDeletedServers(cloud, first.attachedTo ?? [], first.stamped.stamp);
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
