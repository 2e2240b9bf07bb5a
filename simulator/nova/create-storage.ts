import { visibleImage } from '../glance/images.js';
import type { Image } from '../glance/records.js';
import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { acceptedToken } from '../keystone/tokens.js';
import { requireRunning } from './access.js';
import type { ServerRequest } from './create-schema.js';
import { nextDevice, requireReservable, ROOT_DEVICE } from './disks.js';
import type { Disk, Flavor } from './records.js';

type Mapping = ServerRequest['block_device_mapping_v2'][number];

export function bootableImage(call: Call, id: string, whenMissing: string): Image {
  requireRunning(call, 'glance');
  if (!acceptedToken(call, 'glance')) refuse(400, `Not authorized for image ${id}.`);
  const image = visibleImage(call.state, call.caller, id) ?? refuse(400, whenMissing);
  if (image.status !== 'active') refuse(400, `Image ${id} is not active.`);
  return image;
}

/** Once there is any mapping, the root disk needs one too, even if `imageRef` names its image. */
function checkBootSequence({ imageRef, block_device_mapping_v2: mappings }: ServerRequest): void {
  const isOtherImage = ({ source_type, destination_type, uuid }: Mapping): boolean =>
    source_type === 'image' && destination_type === 'local' && uuid !== imageRef;
  if (mappings.some(isOtherImage))
    refuse(400, 'Block Device Mapping is Invalid: Mapping image to local is not supported.');
  const indexes = mappings.map(({ boot_index }) => boot_index ?? -1).filter((index) => index >= 0);
  if (indexes.length > 0 && indexes.sort((a, b) => a - b).every((index, place) => index === place)) return;
  refuse(
    400,
    'Block Device Mapping is Invalid: Boot sequence for the instance and image/block device mapping combination is not valid.',
  );
}

export function checkImage(call: Call, request: ServerRequest, flavor: Flavor): void {
  if (request.block_device_mapping_v2.length > 0) checkBootSequence(request);
  else if (!request.imageRef) refuse(400, 'Missing imageRef attribute');
  if (!request.imageRef) return;
  const image = bootableImage(call, request.imageRef, 'Can not find requested image');
  if (image.min_ram > flavor.ram) refuse(400, "Flavor's memory is too small for requested image.");
  if (flavor.disk === 0 && !isAdmin(call.caller))
    refuse(403, 'Only volume-backed servers are allowed for flavors with zero disk.');
  if (flavor.disk > 0 && image.min_disk > flavor.disk) {
    const bytes = (gb: number): number => gb * 2 ** 30;
    refuse(
      400,
      `Flavor's disk is smaller than the minimum size specified in image metadata. Flavor disk is ${bytes(flavor.disk)} bytes, minimum size is ${bytes(image.min_disk)} bytes.`,
    );
  }
}

export function resolveDisks(call: Call, request: ServerRequest): Disk[] {
  const disks: Disk[] = [];
  for (const mapping of request.block_device_mapping_v2) {
    if (mapping.source_type !== 'volume' && mapping.destination_type !== 'volume') continue;
    disks.push({
      ...(mapping.source_type === 'volume' ? existingVolume(call, mapping) : newVolume(call, mapping)),
      deleteOnTermination: mapping.delete_on_termination,
      device: mapping.boot_index === 0 ? ROOT_DEVICE : nextDevice(disks),
    });
  }
  return disks;
}

function existingVolume(call: Call, { uuid = '', boot_index }: Mapping): Pick<Disk, 'volumeId' | 'sizeGb'> {
  requireRunning(call, 'cinder-api');
  const volume = call.state.volumes.get(uuid);
  if (!volume || !mayManage(call.caller, volume.projectId)) {
    refuse(400, `Block Device Mapping is Invalid: failed to get volume ${uuid}.`);
  }
  if (boot_index === 0 && (!volume.imageId || volume.status === 'creating')) {
    refuse(400, `Block Device ${uuid} is not bootable.`);
  }
  requireReservable(volume, 'create');
  return { volumeId: uuid, sizeGb: volume.sizeGb };
}

function newVolume(call: Call, { source_type, uuid = '', volume_size }: Mapping): Pick<Disk, 'imageId' | 'sizeGb'> {
  const missing = `Block Device Mapping is Invalid: failed to get image ${uuid}.`;
  const image = source_type === 'image' ? bootableImage(call, uuid, missing) : undefined;
  if (!volume_size) refuse(400, "Images with destination_type 'volume' need to have a non-zero size specified");
  return { imageId: image?.id, sizeGb: volume_size };
}
