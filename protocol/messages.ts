// The signals, queries and updates that people send to a server, pool or host. A lease answers some of them too.
import type { Consent } from '../model/consent.js';
import type { Revision } from '../model/revision.js';
import type { Spec } from '../model/spec.js';
import type { Explanation, LeaseExplanation, LeaseStatus, Status } from '../model/status.js';
import { query, signal, update } from './define.js';
import type { Preview } from './preview.js';

export const pauseSignal = signal<[Asker?]>('pause');
export const resumeSignal = signal<[Asker?]>('resume');
export const retrySignal = signal<[Asker?]>('retry');
export const deleteSignal = signal<[EndRequest?]>('delete');
/** `delete --keep`. */
export const abandonSignal = signal<[EndRequest?]>('keep');
/** Continue as new, so that the history owes nothing to an earlier release. */
export const refreshSignal = signal<[Asker?]>('refresh');

export const statusQuery = query<Status>('status');
export const explainQuery = query<Explanation>('explain');
export const leaseStatusQuery = query<LeaseStatus>('status');
export const leaseExplainQuery = query<LeaseExplanation>('explain');
export const specQuery = query<Spec>('spec');
export const historyQuery = query<Revision[]>('history');
export const previewQuery = query<Preview, [ApplyRequest]>('preview');

export const applyUpdate = update<ApplyOutcome, [ApplyRequest]>('apply');
export const scaleUpdate = update<ApplyOutcome, [ScaleRequest]>('scale');
/** For a server alone. Each gives the id of the server that it is about. */
export const rebootUpdate = update<string, [RebootRequest | undefined]>('reboot');
export const replaceUpdate = update<string, [ReplaceRequest | undefined]>('replace');

/** The failure type of a refused update, and of a workflow that was started with a bad spec. */
export const REFUSED = 'Refused';

/** Why a worker fails a query that is safe to send again at once. See workflows/query-guard.ts. */
export const QUERY_CAME_TOO_EARLY = 'The query came just before a workflow task. Send it again.';

/** How a resource was asked to end: by `delete`, or by `delete --keep`. */
export type Ending = 'delete' | 'keep';

/** Who asks, for the story. Nothing checks it. */
export interface Asker {
  by?: string;
}

export interface EndRequest extends Asker {
  /** When the request was sent. A workflow knows only when it takes a signal, which may be long after, and after a restore. */
  sentAtMs?: number;
}

export interface ApplyRequest extends Consent, Asker {
  spec: Spec;
  /** Set for a rollback, which is refused unless the resource is still at revision `from`. */
  rollback?: { from: number; to: number };
}

export interface RebootRequest extends Asker {
  hard?: boolean;
}

export interface ReplaceRequest extends Asker {
  /** Refuses unless this is the resource's server, so that a request which is sent twice replaces once. */
  serverId?: string;
}

export interface ScaleRequest extends Asker {
  replicas: number;
  /** References of the members to take away first. */
  remove?: string[];
}

export type ApplyOutcome = 'updated' | 'unchanged';
