// The stamp on a stable part. It names no attempt, so nothing that rolls an attempt back or removes its strays, in this
// release or an earlier one, can take the part for its own.
import type { OnDelete } from '../model/parts.js';
import { descriptionToMetadata, metadataToDescription, type Owner } from './stamp.js';

export interface PartStamp extends Owner {
  /** A data volume's name in the spec, or else `port` or `address`. */
  part: string;
  // The rest is for volumes.
  onDelete?: OnDelete;
  /** The size and type that the spec last asked for. */
  asked?: string;
  /** The volume's own id, written once a server has run with it. Until then the volume is blank. A copy has another's. */
  id?: string;
  /** The zone of that server. */
  zone?: string;
}

const KEYS = ['installation', 'pool', 'server', 'part', 'onDelete', 'asked', 'id', 'zone'] as const;
export const PART_STAMP_KEYS: readonly string[] = KEYS.map((key) => `muster:${key}`);

export function partStampToMetadata(stamp: PartStamp): Record<string, string> {
  return Object.fromEntries(KEYS.flatMap((key) => (stamp[key] ? [[`muster:${key}`, stamp[key]]] : [])));
}

export function partStampFromMetadata(metadata: Readonly<Record<string, string>>): PartStamp | undefined {
  const [installation, pool, server, part, onDelete, asked, id, zone] = KEYS.map(
    (key) => metadata[`muster:${key}`] || undefined,
  );
  if (!installation || !server || !part) return undefined;
  return { installation, pool, server, part, onDelete: onDelete === 'delete' ? 'delete' : 'keep', asked, id, zone };
}

export function partStampToDescription({ installation, pool, server, part }: PartStamp): string {
  return metadataToDescription(partStampToMetadata({ installation, pool, server, part }));
}

export function partStampFromDescription(description: string): PartStamp | undefined {
  return partStampFromMetadata(descriptionToMetadata(description));
}

export function askedOf({ sizeGb, type }: { sizeGb: number; type?: string }): string {
  return `${sizeGb} GB${type ? ` ${type}` : ''}`.slice(0, 255);
}

/** A data volume's name in Cinder. */
export function volumeNameOf({ server, part }: Pick<PartStamp, 'server' | 'part'>): string {
  return `${server}-${part}`;
}
