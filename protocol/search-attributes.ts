import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import type { Kind } from '../model/ref.js';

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

/** Quotes a value for a visibility query. */
export function quoted(text: string): string {
  return `'${text.replaceAll('\\', '\\\\').replaceAll("'", "\\'")}'`;
}
