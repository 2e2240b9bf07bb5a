import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import type { Deployment } from './host.js';
import type { Hold } from './ledger.js';
import type { Pin, ResourceKind } from './ownership.js';
import type { Reason } from './reasons.js';
import type { Kind } from './ref.js';

export const SEARCH_ATTRIBUTES = {
  kind: defineSearchAttributeKey('MusterKind', 'KEYWORD'),
  phase: defineSearchAttributeKey('MusterPhase', 'KEYWORD'),
  reason: defineSearchAttributeKey('MusterReason', 'KEYWORD'),
  pool: defineSearchAttributeKey('MusterPool', 'KEYWORD'),
  cloud: defineSearchAttributeKey('MusterCloud', 'KEYWORD'),
  scope: defineSearchAttributeKey('MusterScope', 'KEYWORD'),
  paused: defineSearchAttributeKey('MusterPaused', 'BOOL'),
} as const;

/** Lets a resource be listed before any worker has run it. */
export function initialSearchAttributes(
  { kind, name, cloud }: { kind: Kind; name: string; cloud: string },
  memberOf?: { pool: string; scope: string },
): SearchAttributePair[] {
  const pool = kind === 'Pool' ? name : memberOf?.pool;
  return [
    { key: SEARCH_ATTRIBUTES.kind, value: kind },
    { key: SEARCH_ATTRIBUTES.cloud, value: cloud },
    { key: SEARCH_ATTRIBUTES.phase, value: 'Provisioning' },
    ...(pool ? [{ key: SEARCH_ATTRIBUTES.pool, value: pool }] : []),
    ...(memberOf ? [{ key: SEARCH_ATTRIBUTES.scope, value: memberOf.scope }] : []),
  ];
}

/** A workflow's memo: what ledgers and audits must know of it, readable in one list and after a termination. */
export interface Memo {
  pin?: Pin;
  hold?: Hold;
  /** A server's. */
  owns?: Holdings;
  /** A host's. While it is idle, audit nudges it when the node looks different from how it was `seen`. */
  node?: { uuid: string; seen?: string; deployed?: Deployment };
}

export interface Holdings {
  attempt?: string;
  /** The kinds that it uses, and the id of each once its attempt has got through. */
  ids: Partial<Record<ResourceKind, string | null>>;
  /** What it believes to be wrong with its server. */
  health?: Reason;
  /** The attempts of other servers with its name, which it has reported and leaves alone. */
  reported?: string[];
}

/** A value for a visibility query. */
export function quoted(text: string): string {
  return `'${text.replaceAll('\\', '\\\\').replaceAll("'", "\\'")}'`;
}
