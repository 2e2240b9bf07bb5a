// What the dashboard's server sends to its page. Nothing else of a resource leaves the server.
import type { Labels } from '../model/labels.js';
import type { Dimension, QuotaLine } from '../model/quota.js';
import type { AnyKind } from '../model/ref.js';
import type { Phase, ReplicaCounts, StoryEntry } from '../model/status.js';

/** The header that says how many milliseconds ago the resources were read. The body then changes only when they do. */
export const AGE_HEADER = 'muster-age-ms';

export interface Snapshot {
  namespace: string;
  /** In the Temporal UI. A workflow's id goes after it. */
  workflowsUrl?: string;
  /** Absent until Temporal has answered once. */
  resources?: Resource[];
  /** Why the last read failed. The resources are then those of the last read that did not. */
  failure?: Failure;
  worker: WorkerState;
  quotas: CloudQuota[];
}

/** `slow`: a query is overdue, as it is for some seconds after the last worker has died. */
export type WorkerState = 'unknown' | 'answers' | 'slow' | 'missing';

export interface Failure {
  code: string;
  message: string;
  nextStep: string;
}

export interface Resource {
  ref: string;
  kind: AnyKind;
  name: string;
  cloud: string;
  phase: Phase | 'Terminated';
  paused?: true;
  protected?: true;
  outdated?: true;
  labels?: Labels;
  createdAt?: string;
  step?: string;
  problem?: ShownProblem;
  replicas?: ReplicaCounts;
  pool?: string;
  lease?: string;
  serverId?: string;
  addresses?: string[];
  image?: string;
  flavor?: string;
  zone?: string;
  keptUntil?: string;
  warnings?: string[];
  /** The keys of the spec that the server no longer matches. */
  drifted?: string[];
  nodeUuid?: string;
  provisionState?: string;
  powerState?: string;
  /** Leases only. */
  terms?: { pools: string[]; count: number; machines: string[]; expiresAt?: string };
}

export interface ShownProblem {
  reason: string;
  /** Absent where Temporal has only the reason on record. */
  message?: string;
  remedy: string;
  fault?: string;
  requestId?: string;
  since?: string;
  nextAttemptAt?: string;
}

export interface CloudQuota {
  cloud: string;
  /** The last reading that succeeded. */
  reading?: { at: string; waiting: number; lines: (QuotaLine & { dimension: Dimension })[] };
  /** The cloud's servers have changed since the reading began. */
  isBehind?: boolean;
  failure?: Failure;
}

export interface Story {
  resource?: Resource;
  /** Oldest first. */
  entries?: StoryEntry[];
  failure?: Failure;
}
