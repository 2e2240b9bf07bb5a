// What an audit and the workflows that it watches say to each other.
import type { Leftover } from '../model/status.js';
import type { ResourceKind } from '../model/template.js';
import { query, signal } from './define.js';
import type { LeaseId } from './lease.js';
import type { SlotWithParts } from './parts.js';
import type { Pin } from './pin.js';

/** A create whose answer was lost and whose resource never showed. The resource may yet appear, after its owner has ended. */
export interface LostCreate {
  pin: Pin;
  kind: ResourceKind;
  attempt: string;
  watchUntilMs: number;
}

/** From a server to its audit. */
export const watchLostCreateSignal = signal<[LostCreate]>('watchFor');

/** Why the audit wants a workflow to read the cloud again. */
export interface Nudge {
  /** The cloud may hold more under the owner's stamp than the owner knows of. */
  strays?: boolean;
  /** The cloud could not be read. */
  unreachable?: boolean;
  /** To a server workflow that has no server yet: the cloud holds a server of its name, made by this attempt. */
  attempt?: string;
  /** To a pool: slots that are taken, although the pool believes them free. */
  found?: TakenSlots;
  /** To a pool: slots that have stable parts, but are neither its members nor its vacancies. */
  names?: UnknownName[];
  /** To a pool: the uids of leases that it serves, but whose workflow is not open. */
  leases?: string[];
  /** To a pool with idle members: leases in its project wait for the quota of this many machines. */
  quotaWanted?: number;
  /** To a pool: its image's name stands for `now`, and no longer for the `id` that the pool gave. */
  image?: NamedImage & { now: string };
  /** To a pool: the ids of leftovers that are gone. */
  gone?: string[];
}

export interface NamedImage {
  name: string;
  id?: string;
}

export interface TakenSlots {
  /** Slots whose workflow is open. */
  open: number[];
  /** Slots that hold a cloud resource with this pool's stamp, or soon may. */
  stamped: number[];
}

export interface UnknownName extends SlotWithParts {
  /** When its newest part was made, by the cloud's clock. */
  madeAtMs: number;
  /** A server has run with one of its volumes under `onDelete: delete`. */
  hasDeletableData: boolean;
}

/** From the audit to a server, pool or host. The audit only points; the owner reads again and decides. */
export const nudgeSignal = signal<[Nudge?]>('nudge');

export type LeftoverId = Pick<Leftover, 'kind' | 'id'>;

/** What a pool believes. */
export interface PoolSlots {
  running: number[];
  lost: number[];
  /** The leases that have members. */
  leases?: LeaseId[];
  /** How many idle members the pool could give up. */
  spare?: number;
  /** Absent while no member has said which image it has. */
  image?: NamedImage;
  leftovers?: LeftoverId[];
  /** Set by a pool whose names outlast their members, if it can account for all of their parts. */
  names?: KnownNames;
}

export interface KnownNames {
  /** The slots of the vacancies. */
  vacant: number[];
  /** The ids of the ports among the leftovers, as `leftovers` has none. */
  leftPorts: string[];
}

/** A pool has no answer until it has listed the cloud once. */
export const slotsQuery = query<PoolSlots | undefined>('slots');

/** A round of the audit that leaves its workflow nothing to do but wait for the next. */
export function isQuiet(round: { watching: number; nudges: readonly unknown[]; problem?: unknown }): boolean {
  return round.watching > 0 && round.nudges.length === 0 && !round.problem;
}
