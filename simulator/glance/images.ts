import { randomUUID } from 'node:crypto';
import type { Cloud } from '../cloud.js';
import { timestamp } from '../formats.js';
import { mayManage, type Caller } from '../keystone/records.js';
import { insert, type State } from '../state.js';
import type { Image } from './records.js';

export function storeImage(cloud: Cloud, fields: Partial<Image> & Pick<Image, 'owner'>): Image {
  const now = timestamp(cloud.now);
  return insert(cloud.state.images, {
    id: randomUUID(),
    name: null,
    status: 'queued',
    visibility: 'shared',
    os_hidden: false,
    disk_format: null,
    container_format: null,
    size: null,
    min_disk: 0,
    min_ram: 0,
    tags: [],
    created_at: now,
    updated_at: now,
    ...fields,
  });
}

export function visibleImage(state: State, caller: Caller, id: string): Image | undefined {
  const image = state.images.get(id);
  if (!image) return undefined;
  const isMember = image.visibility === 'shared' && image.members?.[caller.projectId] !== undefined;
  return ['public', 'community'].includes(image.visibility) || isMember || mayManage(caller, image.owner)
    ? image
    : undefined;
}

/** Glance reads the size of the unpacked disk from the data as it is uploaded. */
export function virtualSizeOf({ disk_format }: Image, data: Buffer): number {
  const isQcow2 = disk_format === 'qcow2' && data.length >= 32 && data.toString('latin1', 0, 4) === 'QFI\xfb';
  return isQcow2 ? Number(data.readBigUInt64BE(24)) : data.length;
}
