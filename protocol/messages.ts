// The signals, queries and updates that people send to a server, pool or host. A lease answers some of them too.
import type { Consent } from '../model/consent.js';
import type { Spec } from '../model/spec.js';
import type { Explanation, LeaseExplanation, LeaseStatus, Status } from '../model/status.js';
import { query, signal, update } from './define.js';

export const pauseSignal = signal('pause');
export const resumeSignal = signal('resume');
export const retrySignal = signal('retry');
export const deleteSignal = signal('delete');
/** `delete --keep`. */
export const abandonSignal = signal('keep');
/** Continue as new, so that the history owes nothing to an earlier release. */
export const refreshSignal = signal('refresh');

export const statusQuery = query<Status>('status');
export const explainQuery = query<Explanation>('explain');
export const leaseStatusQuery = query<LeaseStatus>('status');
export const leaseExplainQuery = query<LeaseExplanation>('explain');
export const specQuery = query<Spec>('spec');
export const previewQuery = query<Preview, [ApplyRequest]>('preview');

export const applyUpdate = update<ApplyOutcome, [ApplyRequest]>('apply');
export const scaleUpdate = update<ApplyOutcome, [ScaleRequest]>('scale');

/** The failure type of a refused update, and of a workflow that was started with a bad spec. */
export const REFUSED = 'Refused';

/** Why a worker fails a query that is safe to send again at once. See workflows/query-guard.ts. */
export const QUERY_CAME_TOO_EARLY = 'The query came just before a workflow task. Send it again.';

/** How a resource was asked to end: by `delete`, or by `delete --keep`. */
export type Ending = 'delete' | 'keep';

export interface ApplyRequest extends Consent {
  spec: Spec;
}

export interface ScaleRequest {
  replicas: number;
  /** References of the members to take away first. */
  remove?: string[];
}

export type ApplyOutcome = 'updated' | 'unchanged';

/** What an apply would meet, according to the workflow that would take it. */
export interface Preview {
  refusal?: string;
  changed: boolean;
  paused?: boolean;
  standing?: CurrentPlacement;
}

/** The machines that a resource has already, measured against a spec that is not applied yet. */
export interface CurrentPlacement {
  /** Machines that exist, or whose quota is reserved. */
  placed: number;
  /** The placed machines that were built from another template. */
  outdated: number;
  /** The placed machines that leases hold, and that no apply takes away. */
  leased?: number;
  /** By the key of an image: how many of the machines with the spec's template were built from it. */
  images?: Record<string, number>;
  /** The references of those that have drifted. */
  drifted?: string[];
  /** The outdated machines would be built again. */
  replaces: boolean;
  /** Until when each flavor and zone that failed is avoided. */
  avoided?: Record<string, number>;
}
