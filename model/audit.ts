import { query, signal } from './messages.js';
import type { Pin, ResourceKind } from './ownership.js';

/** A create whose answer was lost and that never showed. It may yet arrive, after its owner has ended. */
export interface LateArrival {
  pin: Pin;
  kind: ResourceKind;
  attempt: string;
  watchUntilMs: number;
}

export const auditId = (scope: string): string => `audit/${scope}`;

export const watchForSignal = signal<[LateArrival]>('watchFor');

export interface Nudge {
  /** The cloud may hold more under the owner's stamp than the owner knows of. */
  strays?: boolean;
  /** The cloud could not be read. */
  unreachable?: boolean;
  /** To a server that has none yet: the cloud holds one of its name, from this attempt. */
  attempt?: string;
  /** To a pool: slots that it takes for free. */
  found?: TakenSlots;
}

export interface TakenSlots {
  /** Slots whose workflow is open. */
  open: number[];
  /** Slots that hold something of this pool's, or soon may. */
  stamped: number[];
}

/** What a pool believes of its slots. It has no answer before its first look at the cloud. */
export const slotsQuery = query<{ running: number[]; lost: number[] } | undefined>('slots');

/** From audit to an owner: read the cloud again, and decide. */
export const nudgeSignal = signal<[Nudge?]>('nudge');
