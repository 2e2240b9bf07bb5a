import { signal } from './messages.js';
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
}

/** From audit to an owner: read the cloud again, and decide. */
export const nudgeSignal = signal<[Nudge?]>('nudge');
