import { randomUUID } from 'node:crypto';
import type { Cloud, JobRunner } from '../cloud.js';
import { refuse } from '../http/errors.js';
import { exceeds, Quotas } from '../quotas.js';
import { insert, where, type State } from '../state.js';
import type { Volume } from './records.js';

/** Filling a volume takes this share of a server's boot time. */
const FILL_SHARE = 0.25;

export const volumeQuotas = new Quotas('cinder-api', { volumes: 10, gigabytes: 1000, snapshots: 10 });

export function volumeUsage(state: State, projectId: string): { volumes: number; gigabytes: number } {
  const volumes = where(state.volumes, (volume) => volume.projectId === projectId);
  return { volumes: volumes.length, gigabytes: volumes.reduce((sum, { sizeGb }) => sum + sizeGb, 0) };
}

export function storeVolume(cloud: Cloud, fields: Omit<Volume, 'id' | 'status' | 'createdAt'>): Volume {
  const limits = volumeQuotas.of(cloud.state, fields.projectId);
  const used = volumeUsage(cloud.state, fields.projectId);
  if (exceeds(used.gigabytes + fields.sizeGb, limits.gigabytes)) {
    refuse(
      413,
      `VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota. Requested ${fields.sizeGb}G, quota is ${limits.gigabytes}G and ${used.gigabytes}G has been consumed.`,
    );
  }
  if (exceeds(used.volumes + 1, limits.volumes)) {
    refuse(
      413,
      `VolumeLimitExceeded: Maximum number of volumes allowed (${limits.volumes}) exceeded for quota 'volumes'.`,
    );
  }
  const volume = insert(cloud.state.volumes, { ...fields, id: randomUUID(), status: 'creating', createdAt: cloud.now });
  cloud.schedule('fill-volume', volume.id, cloud.timing.bootMs * FILL_SHARE);
  return volume;
}

export function beginVolumeDelete(cloud: Cloud, volume: Volume): void {
  volume.status = 'deleting';
  cloud.schedule('destroy-volume', volume.id, cloud.timing.deleteMs);
}

export const volumeJobs = {
  'fill-volume': {
    run({ state }, id) {
      const volume = state.volumes.get(id);
      if (volume?.status === 'creating') volume.status = 'available';
    },
  },
  'destroy-volume': { run: ({ state }, id) => void state.volumes.delete(id) },
} satisfies Record<string, JobRunner>;
