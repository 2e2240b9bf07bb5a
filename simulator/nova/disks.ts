// What Nova does to Cinder's volumes on behalf of a server.
import type { Volume } from '../cinder/records.js';
import { beginVolumeDelete, storeVolume } from '../cinder/volumes.js';
import type { Cloud } from '../cloud.js';
import { refuse } from '../http/errors.js';
import type { State } from '../state.js';
import type { Disk, Server } from './records.js';

export const ROOT_DEVICE = '/dev/sda';

/** The first free name after the root disk's, which is taken even when the root disk is no volume. */
export function nextDevice(disks: Disk[]): string {
  const name = [...'bcdefghijklmnopqrstuvwxyz']
    .map((letter) => `/dev/sd${letter}`)
    .find((candidate) => disks.every(({ device }) => device !== candidate));
  return (
    name ??
    refuse(403, 'The maximum allowed number of disk devices (26) to attach to a single instance has been exceeded.')
  );
}

/** A server's volumes are reserved at once, but it shows them only when it has left the `request` stage. */
export function shownDisks({ stage, disks }: Server): Disk[] {
  return stage === 'request' ? [] : disks.filter(({ volumeId }) => volumeId);
}

export function requireReservable({ id, status }: Volume, action: 'create' | 'attach'): void {
  if (status === 'available') return;
  refuse(
    400,
    `${action === 'create' ? 'Invalid volume: ' : ''}Invalid input received: Invalid volume: Volume ${id} status must be available or downloading to reserve, but the current status is ${status}. (HTTP 400)`,
  );
}

export function holdVolume(state: State, server: Server, disk: Disk, status: 'reserved' | 'in-use'): void {
  Object.assign(state.volumes.get(disk.volumeId ?? '') ?? {}, { status, serverId: server.id, device: disk.device });
}

export function freeVolume(volume: Volume): void {
  Object.assign(volume, { status: 'available', serverId: undefined, device: undefined });
}

export function attachDisks(cloud: Cloud, server: Server): void {
  const { projectId, userId } = server;
  for (const disk of server.disks) {
    if (cloud.isStopped('cinder-api')) refuse(500, 'Failure prepping block device.');
    const { sizeGb, imageId } = disk;
    const blank = { name: '', description: '', metadata: {} };
    disk.volumeId ??= storeVolume(cloud, { ...blank, projectId, userId, sizeGb, imageId }).id;
    holdVolume(cloud.state, server, disk, 'in-use');
  }
}

/** Frees the volumes that the server still holds, and deletes those that are to go with it. */
export function releaseDisks(cloud: Cloud, server: Server): void {
  for (const { volumeId = '', deleteOnTermination } of server.disks) {
    const volume = cloud.state.volumes.get(volumeId);
    if (volume?.serverId !== server.id) continue;
    freeVolume(volume);
    if (deleteOnTermination) beginVolumeDelete(cloud, volume);
  }
  server.disks = server.disks.filter(({ deleteOnTermination }) => !deleteOnTermination);
}
