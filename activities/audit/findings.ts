import { randomInt } from 'node:crypto';
import type { Cause } from '../../model/reasons.js';
import type { Nudge } from '../../protocol/audit.js';

export interface AddressedNudge {
  /** The workflow to nudge. */
  ref: string;
  nudge: Nudge;
}

export interface Findings {
  /** How many workflows are open in the scope. */
  watching: number;
  nudges: AddressedNudge[];
  /** Why the cloud could not be read. */
  problem?: Cause;
  /** The clouds.yaml entries that could not be read. */
  unread?: string[];
  /** The worker's audit interval. */
  intervalMs: number;
}

/** For work that one round may not finish: each round begins elsewhere. */
export function fromRandomStart<T>(items: T[]): T[] {
  const from = randomInt(items.length || 1);
  return [...items.slice(from), ...items.slice(0, from)];
}
