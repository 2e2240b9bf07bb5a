export const DEFAULT_VOLUME_ZONE = 'nova';
/** Nova also has `az-c`. Many clouds have fewer volume zones than compute zones. */
export const VOLUME_ZONES = [DEFAULT_VOLUME_ZONE, 'az-b'];

export interface Volume {
  id: string;
  projectId: string;
  userId: string;
  name: string | null;
  description: string | null;
  metadata: Record<string, string>;
  sizeGb: number;
  /** The size that the volume has once it is no longer `extending`. It counts against the quota already. */
  newSizeGb?: number;
  zone: string;
  imageId?: string;
  /** The volume that this one is a clone of. */
  sourceId?: string;
  status: string;
  serverId?: string;
  device?: string;
  createdAt: number;
}
