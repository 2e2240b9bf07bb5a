import { z } from 'zod';
import type { Volume } from '../cinder/records.js';
import type { Cloud, JobRunner } from '../cloud.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ACCEPTED, ok } from '../http/reply.js';
import { mayManage } from '../keystone/records.js';
import { where } from '../state.js';
import { findServer, findUnlocked, requireAdmin, requireRunning, requireState } from './access.js';
import { flag } from './create-schema.js';
import { freeVolume, holdVolume, nextDevice, requireReservable, ROOT_DEVICE, shownDisks } from './disks.js';
import { hostIn } from './hosts.js';
import { recordAction } from './instance-actions.js';
import type { Disk, Server, VmState } from './records.js';

const PATH = '/v2.1/servers/:id/os-volume_attachments';
const ATTACHABLE: VmState[] = ['active', 'stopped', 'resized'];

const attachment = z.object({
  volumeAttachment: z.object({ volumeId: z.guid(), delete_on_termination: flag.optional() }),
});

/** `flagSince` is the microversion from which this request may carry `delete_on_termination`. */
function readAttachment({ body, version }: Call, flagSince: number): z.infer<typeof attachment>['volumeAttachment'] {
  const fields = parse(attachment, body).volumeAttachment;
  if (version >= flagSince || fields.delete_on_termination === undefined) return fields;
  return refuse(
    400,
    `Invalid input for field/attribute volumeAttachment. Value: ${JSON.stringify(fields)}. Additional properties are not allowed ('delete_on_termination' was unexpected)`,
  );
}

function view({ version }: Call, server: Server, { volumeId, device, deleteOnTermination }: Disk): object {
  return {
    ...(version < 89 && { id: volumeId }),
    volumeId,
    serverId: server.id,
    // The host names the devices.
    ...(server.stage === 'placed' && { device }),
    ...(version >= 70 && { tag: null }),
    ...(version >= 79 && { delete_on_termination: deleteOnTermination }),
  };
}

function findVolume(call: Call, id: string): Volume {
  requireRunning(call, 'cinder-api');
  const volume = call.state.volumes.get(id);
  return volume && mayManage(call.caller, volume.projectId) ? volume : refuse(404, `Volume ${id} could not be found.`);
}

function findDisk({ id, disks }: Server, volumeId: string): Disk {
  const disk = disks.find((each) => each.volumeId === volumeId);
  return disk ?? refuse(404, `Instance ${id} is not attached to volume ${volumeId}`);
}

export const attachmentRoutes: Routes = {
  [`GET ${PATH}`]: (call, id) => {
    const server = findServer(call, id);
    return ok({ volumeAttachments: shownDisks(server).map((disk) => view(call, server, disk)) });
  },
  [`GET ${PATH}/:volume`]: (call, id, volumeId) => {
    const server = findServer(call, id);
    return ok({ volumeAttachment: view(call, server, findDisk(server, volumeId)) });
  },
  [`POST ${PATH}`]: (call, id) => {
    const { cloud, state } = call;
    const { volumeId, delete_on_termination: deleteOnTermination = false } = readAttachment(call, 79);
    const server = findUnlocked(call, id);
    requireState(server, 'attach_volume', ATTACHABLE);
    const volume = findVolume(call, volumeId);
    // A server whose build aborted still counts, although its volume is available again.
    const [holder] = where(
      state.servers,
      ({ stage, disks }) => stage === 'placed' && disks.some((disk) => disk.volumeId === volumeId),
    );
    if (holder) refuse(400, `Invalid volume: volume ${volumeId} is already attached to instances: ${holder.id}`);
    requireReservable(volume, 'attach');
    const disk = { volumeId, sizeGb: volume.sizeGb, deleteOnTermination, device: nextDevice(server.disks) };
    server.disks.push(disk);
    recordAction(call, server, 'attach_volume');
    holdVolume(state, server, disk, 'reserved');
    cloud.schedule('settle-attachment', volumeId, cloud.timing.deleteMs);
    return ok({ volumeAttachment: { id: volumeId, ...view(call, server, disk) } });
  },
  [`PUT ${PATH}/:volume`]: (call, id, volumeId) => {
    const fields = readAttachment(call, 85);
    const server = findServer(call, id);
    if (call.version < 85 || fields.volumeId !== volumeId) {
      requireAdmin(call, 'os-volumes-attachments:swap');
      refuse(501, 'The simulator does not swap volumes.');
    }
    const disk = findDisk(server, volumeId);
    disk.deleteOnTermination = fields.delete_on_termination ?? disk.deleteOnTermination;
    return ACCEPTED;
  },
  [`DELETE ${PATH}/:volume`]: (call, id, volumeId) => {
    const { cloud, state } = call;
    const server = findUnlocked(call, id);
    const volume = findVolume(call, volumeId);
    if (findDisk(server, volumeId).device === ROOT_DEVICE) refuse(400, 'Cannot detach a root device volume');
    requireState(server, 'detach_volume', ATTACHABLE);
    if (hostIn(state, server.zone)?.forced_down) refuse(409, 'Service is unavailable at this time.');
    if (volume.status !== 'in-use') {
      refuse(
        400,
        "Invalid volume: Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach.",
      );
    }
    volume.status = 'detaching';
    recordAction(call, server, 'detach_volume');
    cloud.schedule('settle-attachment', volumeId, cloud.timing.deleteMs);
    return ACCEPTED;
  },
};

function settle({ state }: Cloud, volumeId: string): void {
  const volume = state.volumes.get(volumeId);
  const server = state.servers.get(volume?.serverId ?? '');
  // The server may have gone meanwhile, and a new one that is still building may have reserved the volume.
  if (!volume || !server?.launchedAt) return;
  if (volume.status === 'reserved') volume.status = 'in-use';
  if (volume.status !== 'detaching') return;
  freeVolume(volume);
  server.disks = server.disks.filter((disk) => disk.volumeId !== volumeId);
}

export const attachmentJobs = {
  'settle-attachment': { needs: 'nova-compute', run: settle },
} satisfies Record<string, JobRunner>;
