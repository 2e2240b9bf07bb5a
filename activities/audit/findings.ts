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
