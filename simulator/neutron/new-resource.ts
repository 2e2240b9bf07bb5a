import { randomUUID } from 'node:crypto';
import type { Cloud } from '../cloud.js';
import { timestamp } from '../formats.js';
import type { Resource } from './records.js';

/** The fields that every new Neutron resource starts with. */
export function newResource(cloud: Cloud, projectId: string, description = ''): Resource {
  return {
    id: randomUUID(),
    project_id: projectId,
    tenant_id: projectId,
    description,
    tags: [],
    created_at: timestamp(cloud.now),
  };
}
