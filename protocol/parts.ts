// What a server's workflow knows of its parts.
import type { OnDelete, PartKind } from '../model/parts.js';
import type { Amounts } from '../model/quota.js';
import type { Cause } from '../model/reasons.js';
import type { Leftover, Part } from '../model/status.js';
import { volumeNameOf } from './part-stamp.js';
import type { Owner } from './stamp.js';

/** An address is bound to a port, so it goes first. */
export const PART_DELETE_ORDER: readonly PartKind[] = ['address', 'port', 'volume'];

/** The note on a part that a restored removal leaves. */
export const NAME_USED_AGAIN = 'Its name was used again after the delete was asked for. Apply the spec to pick it up.';

export type PartId = Pick<Part, 'kind' | 'id'>;

/** One entry of a template. `index` is its place in `volumes` or `networks`. */
export interface PartEntry {
  kind: PartKind;
  index: number;
}

export type MatchedPart = Part & PartEntry;

/** A stable part that the template has no use for. */
export interface UnusedPart extends Part {
  /** By the cloud's clock. */
  createdAtMs?: number;
  /** Volumes only: what the stamp says. */
  onDelete?: OnDelete;
  /** A volume that no server has run with, and that has failed, is a twin or is in the wrong zone. */
  isWaste?: true;
}

export interface PartsSurvey {
  matched: MatchedPart[];
  missing: PartEntry[];
  unused: UnusedPart[];
  /** Stamped with this name by another installation, or for another owner. */
  foreign: (Part & { owner: Owner })[];
  /** The quota that the matched stable parts take already. */
  counted: Amounts;
  /** Set if the volumes narrow down the server's zones. */
  zones?: string[];
}

export interface SlotWithParts {
  slot: number;
  /** The zone that its volumes have run in. */
  zone?: string;
  /** It has nothing but volumes, which may have been kept when its name went. */
  onlyVolumes: boolean;
}

/** A volume is listed under its name in Cinder. */
export function partAsLeftover(server: string, { kind, id, name }: Part, note?: string): Leftover {
  return { kind, id, name: kind === 'volume' ? volumeNameOf({ server, part: name }) : name, note };
}

export function foreignPartCause({ kind, id, owner }: PartId & { owner: Owner }): Cause {
  const ref = owner.pool ? `pool/${owner.pool}` : `server/${owner.server}`;
  const message = `The ${kind} ${id} (${owner.server}) belongs to ${ref} of installation ${owner.installation}.`;
  return { reason: 'ForeignOwner', message };
}
