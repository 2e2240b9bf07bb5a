// How a lease's workflow is started: by a client, by a user's workflow, or again after a termination.
import type { SearchAttributePair } from '@temporalio/common';
import type { StoryEntry } from '../model/status.js';
import type { LeaseTerms } from '../model/lease.js';
import { leaseRef } from '../model/ref.js';
import type { LeaseRecord } from './lease.js';
import { SEARCH_ATTRIBUTES } from './search-attributes.js';
import { WORKFLOWS } from './workflows.js';

/** A lease workflow's second argument. */
export interface LeaseStart {
  /** What an earlier run knew, or who the holder is. */
  record?: LeaseRecord;
  /** Set by continue-as-new. */
  carried?: { version: number; story: StoryEntry[] };
}

interface StartOptions {
  workflowId: string;
  taskQueue: string;
  args: [LeaseTerms, LeaseStart];
  memo: { lease: LeaseRecord };
  typedSearchAttributes: SearchAttributePair[];
  staticSummary: string;
}

export function leaseStartOptions(record: LeaseRecord): StartOptions {
  const { terms } = record;
  return {
    workflowId: leaseRef(terms.name),
    taskQueue: WORKFLOWS.Lease.taskQueue,
    args: [terms, { record }],
    memo: { lease: record },
    typedSearchAttributes: [
      { key: SEARCH_ATTRIBUTES.kind, value: 'Lease' },
      { key: SEARCH_ATTRIBUTES.phase, value: 'Waiting' },
    ],
    staticSummary: `Lease ${terms.name}. Cancel releases it.`,
  };
}
