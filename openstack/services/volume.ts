import { z } from 'zod';
import type { Api } from '../http/api.js';
import { path } from '../http/url.js';
import { zoneSchema, type Zone } from './compute-resources.js';
import {
  absoluteLimits,
  count,
  flag,
  listOf,
  metadata,
  optionalText,
  optionalTime,
  text,
  type Quota,
} from './fields.js';

export interface Volume {
  id: string;
  name: string;
  status: string;
  sizeGb: number;
  /** The name of its volume type. */
  type?: string;
  /** The image that it was filled from. */
  imageId?: string;
  zone?: string;
  description: string;
  metadata: Record<string, string>;
  /** It can be attached to several servers at once. */
  multiattach: boolean;
  /** The servers that the volume is attached to. */
  serverIds: string[];
  createdAt?: string;
}

export interface NewVolume {
  name: string;
  sizeGb: number;
  /** Absent for a blank volume. */
  imageId?: string;
  type?: string;
  availabilityZone?: string;
  description: string;
  metadata: Record<string, string>;
}

export type VolumeLimits = Record<'volumes' | 'gigabytes', Quota>;

const volumeSchema: z.ZodType<Volume> = z
  .object({
    id: z.string(),
    name: text,
    status: z.string(),
    size: count,
    volume_type: optionalText,
    volume_image_metadata: z.object({ image_id: optionalText }).nullish(),
    description: text,
    metadata,
    attachments: listOf(z.object({ server_id: optionalText })),
    created_at: optionalTime,
    availability_zone: optionalText,
    multiattach: flag,
  })
  .transform(({ id, name, status, description, metadata, multiattach, ...raw }) => ({
    id,
    name,
    status,
    description,
    metadata,
    multiattach,
    sizeGb: raw.size,
    type: raw.volume_type,
    zone: raw.availability_zone,
    imageId: raw.volume_image_metadata?.image_id,
    serverIds: raw.attachments.flatMap((attachment) => attachment.server_id ?? []),
    createdAt: raw.created_at,
  }));

const oneVolume = z.object({ volume: volumeSchema }).transform((body) => body.volume);

/** Cinder. Its base version does all that is needed, so no microversion is asked for. */
export class Volumes {
  constructor(private readonly api: Api) {}

  /** Not repeatable: each call that arrives makes a volume. */
  async createVolume(wanted: NewVolume): Promise<Volume> {
    const volume = {
      name: wanted.name,
      size: wanted.sizeGb,
      imageRef: wanted.imageId,
      volume_type: wanted.type,
      availability_zone: wanted.availabilityZone,
      description: wanted.description,
      metadata: wanted.metadata,
    };
    return this.api.read({ method: 'POST', path: '/volumes', body: { volume }, slow: true }, oneVolume);
  }

  async listVolumes({ name }: { name?: string } = {}): Promise<Volume[]> {
    return this.api.list('/volumes/detail', 'volumes', volumeSchema, { name });
  }

  async getVolume(id: string): Promise<Volume | undefined> {
    return this.api.find(path`/volumes/${id}`, oneVolume);
  }

  /** `metadata` replaces all that the volume had. */
  async updateVolume(id: string, changes: Partial<Pick<Volume, 'description' | 'metadata'>>): Promise<Volume> {
    const volume = { description: changes.description, metadata: changes.metadata };
    return this.api.read({ method: 'PUT', path: path`/volumes/${id}`, body: { volume } }, oneVolume);
  }

  /** For a volume that is `available`. It is `extending` for a while. */
  async extendVolume(id: string, sizeGb: number): Promise<void> {
    await this.api.send({
      method: 'POST',
      path: path`/volumes/${id}/action`,
      body: { 'os-extend': { new_size: sizeGb } },
    });
  }

  /** Starts the deletion; false if the volume was gone. Cinder answers 400 for an attached, busy or deleting volume. */
  async deleteVolume(id: string): Promise<boolean> {
    return (await this.api.remove(path`/volumes/${id}`)) !== undefined;
  }

  /** An admin may use private types too, and sees them only on asking. Cinder ignores the filter for members. */
  async listTypes(): Promise<{ id: string; name: string }[]> {
    return this.api.list('/types', 'volume_types', z.object({ id: z.string(), name: text }), { is_public: 'None' });
  }

  async listAvailabilityZones(): Promise<Zone[]> {
    return this.api.list('/os-availability-zone', 'availabilityZoneInfo', zoneSchema);
  }

  async limits(): Promise<VolumeLimits> {
    const pick = await this.api.read({ method: 'GET', path: '/limits' }, absoluteLimits);
    return {
      volumes: pick('maxTotalVolumes', 'totalVolumesUsed'),
      gigabytes: pick('maxTotalVolumeGigabytes', 'totalGigabytesUsed'),
    };
  }
}
