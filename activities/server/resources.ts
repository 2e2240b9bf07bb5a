// Servers, volumes and addresses behind one face, so that each is checked, deleted and stamped in the same way.
import type { ResourceKind } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import {
  isSameOwner,
  STAMP_KEYS,
  stampToDescription,
  stampToMetadata,
  type Stamp,
  type StampedResource,
} from '../../protocol/stamp.js';
import { Failure, isServiceError, faultDetails } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { listStamped, asStampedFloatingIp, asStampedServer, asStampedVolume } from '../nova/list.js';
import { watchServer, type ServerWatch } from '../nova/poll.js';
import { readServerById, readServerBatched } from '../nova/read.js';

export interface ResourceState {
  status: string;
  /** Absent if it bears no stamp. */
  owned?: StampedResource;
  locked?: boolean;
  taskState?: string;
  fault?: string;
  /** The servers that a volume is attached to. */
  attachedTo?: string[];
}

export function describeState({ status, taskState }: ResourceState): string {
  return taskState ? `${status}, ${taskState}` : status;
}

/** A delete that has been sent: a way to look at it again, and the pause that this needs. */
export interface Deletion {
  isGone: () => Promise<boolean>;
  pauseMs: number;
}

interface Resource {
  /** Undefined only if it is gone for certain. */
  read(cloud: Cloud, id: string): Promise<ResourceState | undefined>;
  remove(cloud: Cloud, id: string, reading: ResourceState): Promise<Deletion>;
  /** Without a stamp, takes it off. */
  stamp(cloud: Cloud, id: string, stamp: Stamp | undefined): Promise<void>;
}

/** A 404 means gone only while the service's list works too. */
async function confirmGone(cloud: Cloud, kind: ResourceKind): Promise<undefined> {
  await listStamped(cloud, [kind]);
  return undefined;
}

const server: Resource = {
  async read(cloud, id) {
    const found = await readServerBatched(cloud, id);
    if (!found) return undefined;
    const { status, locked, taskState, fault } = found;
    return { status, locked, taskState, fault: fault?.message, owned: asStampedServer(found) };
  },
  async remove(cloud, id) {
    const accepted = await cloudForWrite(cloud).compute.deleteServer(id);
    const look: ServerWatch = accepted
      ? watchServer(id, 'delete', accepted.cloudTimeMs)
      : () => readServerById(cloud, id);
    return { isGone: async () => !(await look(cloud)), pauseMs: accepted ? 0 : 1000 };
  },
  async stamp(cloud, id, stamp) {
    const metadata = stamp ? stampToMetadata(stamp) : {};
    const present = (await cloud.compute.getServer(id))?.metadata ?? {};
    for (const key of STAMP_KEYS) {
      if (key in present && !(key in metadata)) await cloudForWrite(cloud).compute.deleteServerMetadata(id, key);
    }
    if (stamp) await cloudForWrite(cloud).compute.setServerMetadata(id, metadata);
  },
};

const DELETABLE_VOLUME = /^(available|error(_restoring|_extending|_managing)?)$/;

async function deleteVolume(cloud: Cloud, id: string): Promise<void> {
  try {
    await cloudForWrite(cloud).volume.deleteVolume(id);
  } catch (error) {
    if (!isServiceError(error, 400)) throw error;
    // Nova deletes a boot volume too, and Cinder says the same 400 to whoever comes second.
    if (!DELETABLE_VOLUME.test((await cloud.volume.getVolume(id))?.status ?? 'gone')) return;
    const remedy = 'Delete its snapshots and take it out of any group. Or leave it behind with muster delete --keep.';
    const details = { ...faultDetails(error), remedy, needsPerson: true };
    throw new Failure('DeleteStuck', `Cinder refuses to delete volume ${id}.`, details);
  }
}

/** Where deletes are soft, our own deleted server would keep its volume, and the quota for it, for days. */
async function reclaimHolders(cloud: Cloud, { owned, attachedTo = [] }: ResourceState): Promise<void> {
  for (const id of attachedTo) {
    const holder = await cloud.compute.getServer(id);
    if (holder?.status !== 'SOFT_DELETED' || holder.taskState) continue;
    if (owned && isSameOwner(asStampedServer(holder)?.stamp, owned.stamp))
      await cloudForWrite(cloud).compute.reclaimServer(id);
  }
}

const volume: Resource = {
  async read(cloud, id) {
    const found = await cloud.volume.getVolume(id);
    if (!found) return confirmGone(cloud, 'volume');
    return { status: found.status, owned: asStampedVolume(found), attachedTo: found.serverIds };
  },
  async remove(cloud, id, first) {
    // Nova may be detaching or deleting it, or Cinder still making it: it can be deleted only once that is over.
    const deleteIfAble = async (reading: ResourceState | undefined): Promise<ResourceState | undefined> => {
      const ours = reading?.owned?.stamp.installation === first.owned?.stamp.installation;
      if (reading && ours && DELETABLE_VOLUME.test(reading.status)) await deleteVolume(cloud, id);
      return reading;
    };
    await reclaimHolders(cloud, first);
    await deleteIfAble(first);
    return { isGone: async () => !(await deleteIfAble(await volume.read(cloud, id))), pauseMs: 1000 };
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

const address: Resource = {
  async read(cloud, id) {
    const found = await cloud.network.getFloatingIp(id);
    return found ? { status: found.status, owned: asStampedFloatingIp(found) } : confirmGone(cloud, 'address');
  },
  async remove(cloud, id) {
    // Neutron deletes before it answers.
    const deleted = await cloudForWrite(cloud).network.deleteFloatingIp(id);
    return { isGone: async () => deleted || !(await address.read(cloud, id)), pauseMs: 1000 };
  },
  async stamp(cloud, id, stamp) {
    await cloudForWrite(cloud).network.updateFloatingIp(id, { description: stamp ? stampToDescription(stamp) : '' });
  },
};

export const RESOURCES: Record<ResourceKind, Resource> = { server, volume, address };
