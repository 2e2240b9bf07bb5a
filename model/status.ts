import type { Diagnosis, Reason } from './reasons.js';
import type { Kind } from './ref.js';

export type Phase =
  'Provisioning' | 'Waiting' | 'Backoff' | 'Blocked' | 'Ready' | 'Degraded' | 'Deleting' | 'Deleted' | 'Failed';

export interface Problem extends Diagnosis {
  /** Times are ISO 8601, in UTC. */
  since: string;
  nextAttemptAt?: string;
}

export interface Address {
  network: string;
  address: string;
  version: number;
  type: 'fixed' | 'floating';
}

export interface ReplicaCounts {
  wanted: number;
  ready: number;
  building: number;
  waiting: number;
  degraded: number;
  deleting: number;
  outdated: number;
}

/** Something that is still there after its owner has ended. */
export interface Leftover {
  kind: string;
  id: string;
  name: string;
  note?: string;
}

export interface Status {
  ref: string;
  kind: Kind;
  name: string;
  cloud: string;
  phase: Phase;
  paused: boolean;
  /** Set once a delete was asked for, also while that delete is Blocked. */
  deleting?: true;
  /** What the resource is doing now, in a few words. */
  step?: string;
  /** Failures since the last success or change of spec. */
  failures: Partial<Record<Reason, number>>;
  problem?: Problem;
  /** Pools only. */
  replicas?: ReplicaCounts;
  /** Members of a pool only. */
  pool?: string;
  serverId?: string;
  addresses?: Address[];
  volumeId?: string;
  nodeUuid?: string;
  /** Hosts only, as Ironic last reported them. */
  provisionState?: string;
  powerState?: string;
  kept?: Leftover[];
  /** How many more were left than `kept` has room for. The worker's log names each. */
  keptUnlisted?: number;
}

export interface StoryEntry {
  at: string;
  text: string;
  /** Set on an entry that tells of a failure. */
  reason?: Reason;
}

export interface Explanation {
  status: Status;
  /** The latest events, oldest first. */
  story: StoryEntry[];
}
