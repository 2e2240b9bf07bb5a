import { z } from 'zod';
import { visibleImage } from '../glance/images.js';
import type { Call } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { findVolume } from './access.js';
import { VOLUME_ZONES, type Volume } from './records.js';
import { storeVolume } from './volumes.js';

export const DEFAULT_TYPE = { id: 'defa0170-0000-4000-8000-000000000001', name: '__DEFAULT__', is_public: true };

const text = z.string().max(255);
export const metadataSchema = z.record(text, text);
export const labels = z
  .object({ name: text.nullable(), description: text.nullable(), metadata: metadataSchema })
  .partial();
const newVolume = labels.extend({
  size: z.coerce.number().int().min(1).nullish(),
  imageRef: z.string().nullish(),
  source_volid: z.string().nullish(),
  volume_type: z.string().nullish(),
  availability_zone: z.string().nullish(),
});

export function createVolume(call: Call): Volume {
  const request = parse(z.object({ volume: newVolume }), call.body).volume;
  const { size, imageRef, source_volid: sourceId, volume_type: type, availability_zone, ...given } = request;
  if (type && type !== DEFAULT_TYPE.id && type !== DEFAULT_TYPE.name)
    refuse(404, `Volume type with name ${type} could not be found.`);
  const source = sourceId ? findVolume(call, sourceId) : undefined;
  const sizeGb =
    size ?? source?.sizeGb ?? refuse(400, "Invalid input for field/attribute volume. 'size' is a required property");
  const zone = availability_zone ?? source?.zone;
  if (imageRef) checkImage(call, imageRef, sizeGb);
  if (zone !== undefined && !VOLUME_ZONES.includes(zone)) refuse(400, `Availability zone '${zone}' is invalid.`);
  if (source) checkSource(source, sizeGb, zone);
  const { projectId, userId } = call.caller;
  // A clone has its source's contents, but not its name, description or metadata.
  const contents = { sizeGb, imageId: imageRef || source?.imageId, sourceId: source?.id };
  const blank = { name: null, description: null, metadata: {} };
  return storeVolume(call.cloud, { ...blank, ...given, ...contents, projectId, userId, zone });
}

function checkImage({ state, caller }: Call, id: string, size: number): void {
  const image =
    visibleImage(state, caller, id) ?? refuse(400, 'Invalid image identifier or unable to access requested image.');
  if (image.status !== 'active') refuse(400, `Invalid input received: Image ${image.id} is not active.`);
  if (size < image.min_disk) {
    refuse(
      400,
      `Invalid input received: Volume size ${size}GB cannot be smaller than the image minDisk size ${image.min_disk}GB.`,
    );
  }
  const virtualGb = Math.ceil((image.virtual_size ?? 0) / 2 ** 30);
  if (size < virtualGb) {
    refuse(
      400,
      `Image ${id} is unacceptable: Image virtual size is ${virtualGb}GB and doesn't fit in a volume of size ${size}GB.`,
    );
  }
}

function checkSource(source: Volume, size: number, zone: string | undefined): void {
  if (source.status !== 'available' && source.status !== 'in-use') {
    refuse(400, "Invalid volume: Originating source volume status must be one of 'available, in-use' values");
  }
  if (size < source.sizeGb) {
    refuse(
      400,
      `Invalid input received: Volume size '${size}'GB cannot be smaller than original volume size  ${source.sizeGb}GB. They must be >= original volume size.`,
    );
  }
  if (zone !== source.zone)
    refuse(400, 'Invalid input received: Volume must be in the same availability zone as the source volume');
}
