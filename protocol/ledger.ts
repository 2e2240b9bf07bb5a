// What a ledger and the workflows that reserve from it say to each other.
import type { Amounts, Shortage } from '../model/quota.js';
import type { Cause } from '../model/reasons.js';
import { query, signal, update } from './define.js';
import type { Pin } from './pin.js';

/** Why a pool builds a member, which decides how the member's hold is served. */
export interface Purpose {
  /** A spare gets only the quota that nobody else waits for. Absent for any other machine. */
  need?: 'lease' | 'spare';
  /** The holds of a group are granted all at once or not at all. `size` counts the machines that the group still lacks. */
  group?: { id: string; size: number };
}

/** A reservation of quota, granted or still waiting. */
export interface Hold extends Purpose {
  /** Unique to one attempt, so that a late or repeated call changes nothing. */
  id: string;
  /** The workflow that asked for the hold. */
  holder: string;
  /** Whose turn the hold takes in the queue: the holder's pool, or the holder itself. */
  owner: string;
  amounts: Amounts;
  /** How long the hold outlives its holder, whose last request to the cloud may still be on its way. */
  graceMs: number;
  granted: boolean;
}

export interface LedgerBatch {
  /** Names the credentials with which the ledger can read the usage. */
  pin: Pin;
  reserve: Hold[];
  release: string[];
}

export type LedgerAnswer =
  | { outcome: 'granted' }
  | { outcome: 'waiting'; shortages: Shortage[] }
  | { outcome: 'released' }
  | { outcome: 'unreadable'; cause: Cause };

export interface LedgerSummary {
  reserved: Amounts;
  holds: Hold[];
  /** How many holds for leases wait for quota that others use. */
  wantedByLeases?: number;
}

/** From a worker, for all of its callers at once. The answers are by hold id. */
export const transactUpdate = update<Record<string, LedgerAnswer>, [LedgerBatch]>('transact');
export const ledgerQuery = query<LedgerSummary>('ledger');
/** From a ledger to a holder that was waiting. */
export const holdGrantedSignal = signal<[holdId: string]>('holdGranted');
