import { randomUUID } from 'node:crypto';
import type { Cloud, JobRunner } from '../cloud.js';
import { refuse } from '../http/errors.js';
import { exceeds, Quotas } from '../quotas.js';
import { insert, where, type State } from '../state.js';
import { DEFAULT_VOLUME_ZONE, type Volume } from './records.js';

/** Filling a volume takes this share of a server's boot time. */
const FILL_SHARE = 0.25;

export const volumeQuotas = new Quotas('cinder-api', { volumes: 10, gigabytes: 1000, snapshots: 10 });

export function volumeUsage(state: State, projectId: string): { volumes: number; gigabytes: number } {
  const volumes = where(state.volumes, (volume) => volume.projectId === projectId);
  return {
    volumes: volumes.length,
    gigabytes: volumes.reduce((sum, { sizeGb, newSizeGb }) => sum + (newSizeGb ?? sizeGb), 0),
  };
}

function requireGigabytes(state: State, projectId: string, wanted: number): void {
  const limit = volumeQuotas.of(state, projectId).gigabytes;
  const used = volumeUsage(state, projectId).gigabytes;
  if (!exceeds(used + wanted, limit)) return;
  refuse(
    413,
    `VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota. Requested ${wanted}G, quota is ${limit}G and ${used}G has been consumed.`,
  );
}

type NewVolume = Omit<Volume, 'id' | 'status' | 'createdAt' | 'zone'> & { zone?: string };

export function storeVolume(cloud: Cloud, { zone = DEFAULT_VOLUME_ZONE, ...fields }: NewVolume): Volume {
  requireGigabytes(cloud.state, fields.projectId, fields.sizeGb);
  const limits = volumeQuotas.of(cloud.state, fields.projectId);
  const used = volumeUsage(cloud.state, fields.projectId);
  if (exceeds(used.volumes + 1, limits.volumes)) {
    refuse(
      413,
      `VolumeLimitExceeded: Maximum number of volumes allowed (${limits.volumes}) exceeded for quota 'volumes'.`,
    );
  }
  const volume = insert(cloud.state.volumes, {
    ...fields,
    zone,
    id: randomUUID(),
    status: 'creating',
    createdAt: cloud.now,
  });
  cloud.schedule('fill-volume', volume.id, cloud.timing.bootMs * FILL_SHARE);
  return volume;
}

export function beginExtend(cloud: Cloud, volume: Volume, newSizeGb: number): void {
  const { id, status, sizeGb } = volume;
  if (newSizeGb <= sizeGb) {
    refuse(
      400,
      `Invalid input received: New size for extend must be greater than current size. (current: ${sizeGb}, extended: ${newSizeGb}).`,
    );
  }
  if (status !== 'available') {
    refuse(
      400,
      `Invalid volume: Volume ${id} status must be '{'status': 'available'}' to extend, currently ${status}.`,
    );
  }
  requireGigabytes(cloud.state, volume.projectId, newSizeGb - sizeGb);
  Object.assign(volume, { status: 'extending', newSizeGb });
  cloud.schedule('extend-volume', id, cloud.timing.deleteMs);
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
  'extend-volume': {
    run({ state }, id) {
      const volume = state.volumes.get(id);
      if (volume?.newSizeGb)
        Object.assign(volume, { status: 'available', sizeGb: volume.newSizeGb, newSizeGb: undefined });
    },
  },
  'destroy-volume': { run: ({ state }, id) => void state.volumes.delete(id) },
} satisfies Record<string, JobRunner>;
