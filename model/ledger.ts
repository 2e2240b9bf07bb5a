import type { UpdateDefinition } from '@temporalio/common';
import { query, signal } from './messages.js';
import type { Pin } from './ownership.js';
import type { Amounts, Shortage } from './quota.js';
import type { Cause } from './reasons.js';

export interface Hold {
  /** Unique to one attempt, so that a late or repeated call changes nothing. */
  id: string;
  /** The workflow that asked for it. */
  holder: string;
  /** Whose turn it takes in the queue: the holder's pool, or the holder. */
  owner: string;
  amounts: Amounts;
  /** How long it outlives its holder, whose last request to the cloud may still be on its way. */
  graceMs: number;
  granted: boolean;
}

export interface LedgerBatch {
  /** Credentials with which the ledger can read the usage. */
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

export const ledgerId = (scope: string): string => `ledger/${scope}`;

export const transactUpdate = { type: 'update', name: 'transact' } as UpdateDefinition<
  Record<string, LedgerAnswer>,
  [LedgerBatch]
>;
export const ledgerQuery = query<LedgerSummary>('ledger');
/** From a ledger to a holder that was waiting. */
export const holdGrantedSignal = signal<[holdId: string]>('holdGranted');
