// What a ledger and the workflows that reserve from it say to each other.
import type { Amounts, Shortage } from '../model/quota.js';
import type { Cause } from '../model/reasons.js';
import { query, signal, update } from './define.js';
import type { Pin } from './pin.js';

/** A reservation of quota, granted or still waiting. */
export interface Hold {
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
}

/** From a worker, for all of its callers at once. The answers are by hold id. */
export const transactUpdate = update<Record<string, LedgerAnswer>, [LedgerBatch]>('transact');
export const ledgerQuery = query<LedgerSummary>('ledger');
/** From a ledger to a holder that was waiting. */
export const holdGrantedSignal = signal<[holdId: string]>('holdGranted');
