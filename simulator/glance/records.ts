import { randomUUID } from 'node:crypto';
import type { Cloud } from '../cloud.js';
import { timestamp } from '../formats.js';
import { mayManage, type Caller } from '../keystone/records.js';
import { insert, type State } from '../state.js';

/** As Glance shows it. Custom properties sit beside these fields. */
export interface Image {
  id: string;
  name: string | null;
  owner: string;
  status: 'queued' | 'active' | 'deactivated';
  visibility: 'public' | 'private' | 'shared' | 'community';
  os_hidden: boolean;
  disk_format: string | null;
  container_format: string | null;
  size: number | null;
  min_disk: number;
  min_ram: number;
  tags: string[];
  created_at: string;
  updated_at: string;
}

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
  return ['public', 'community'].includes(image.visibility) || mayManage(caller, image.owner) ? image : undefined;
}
