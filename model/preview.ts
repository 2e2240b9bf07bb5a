import type { QueryDefinition } from '@temporalio/common';
import type { ApplyRequest } from './messages.js';

/** What a resource has already, measured against a spec that is not applied yet. */
export interface Standing {
  /** Machines that exist, or whose quota is reserved. */
  placed: number;
  /** Those of them that were built from another template. */
  outdated: number;
  /** The outdated ones would be built again. */
  replaces: boolean;
  /** Until when each flavor and zone that failed is avoided. */
  avoided?: Record<string, number>;
}

/** What an apply would meet, from the workflow that would take it. */
export interface Preview {
  refusal?: string;
  changed: boolean;
  paused?: boolean;
  standing?: Standing;
}

export const previewQuery = { type: 'query', name: 'preview' } as QueryDefinition<Preview, [ApplyRequest]>;
