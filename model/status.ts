import type { Labels } from './labels.js';
import type { PartKind } from './parts.js';
import type { Diagnosis, Reason } from './reasons.js';
import type { Kind, LeaseRef } from './ref.js';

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
  /** Members that a lease holds. Each also counts as ready or degraded. */
  leased?: number;
  /** Ready members that the next lease could have. */
  idle?: number;
  /** While there are any: the members that were changed behind Muster's back. */
  drifted?: number;
}

/** One way in which a server differs from its spec. Muster shows it, and changes nothing. */
export interface Drift {
  /** A key of the spec's `server`, or `name`. */
  key: string;
  wanted: string;
  found: string;
}

/** Something that is still there after its owner has ended. */
export interface Leftover {
  kind: string;
  id: string;
  name: string;
  note?: string;
}

/** A data volume, port or floating IP that outlives its server. */
export interface Part {
  kind: PartKind;
  id: string;
  /** A data volume's name in the spec, a port's address or a floating IP. For a named volume, its name in the cloud. */
  name: string;
  /** The user's own, which Muster never deletes. */
  named?: true;
}

/** What Ironic's inspection found. A figure that it did not report is absent. */
export interface Hardware {
  inspectedAt: string;
  /** Threads, not sockets. */
  cpus?: number;
  architecture?: string;
  memoryMb?: number;
  /** Of the disk that Ironic took for the root disk. */
  diskGb?: number;
  nics: { mac: string }[];
}

export interface Status {
  ref: string;
  kind: Kind;
  name: string;
  cloud: string;
  phase: Phase;
  paused: boolean;
  labels?: Labels;
  /** Its spec, or its pool's, has `protect: true`. */
  protected?: true;
  /** When a server was created, or a pool or a host first applied. */
  createdAt?: string;
  /** Set once a delete was asked for, also while that delete is Blocked. */
  deleting?: true;
  /** What the resource is doing now, in a few words. */
  step?: string;
  /** Failures since the last success or change of spec. */
  failures: Partial<Record<Reason, number>>;
  problem?: Problem;
  /** Pools only. */
  replicas?: ReplicaCounts;
  /** Pools only, while there are any: the leases that wait for machines. */
  waitingLeases?: number;
  /** Members of a pool only. */
  pool?: string;
  /** The reference of the lease that holds this member. */
  lease?: string;
  serverId?: string;
  addresses?: Address[];
  volumeId?: string;
  parts?: Part[];
  /** What a server was built from, a pool builds from, or a host deploys. */
  image?: string;
  flavor?: string;
  zone?: string;
  /** While `policy.keepFailed` keeps a server that failed: when the server will be deleted. */
  keptUntil?: string;
  /** What the work since the last apply has met, and a person should know of. */
  warnings?: string[];
  /** As of the last audit. */
  drift?: Drift[];
  nodeUuid?: string;
  /** Hosts only, as Ironic last reported them. */
  provisionState?: string;
  powerState?: string;
  /** Hosts only, once inspected. */
  hardware?: Hardware;
  kept?: Leftover[];
  /** How many more were left than `kept` has room for. The worker's log names each. */
  keptUnlisted?: number;
}

export interface StoryEntry {
  at: string;
  text: string;
  /** Set on an entry that tells of a failure. */
  reason?: Reason;
  /** Who asked, in the client's own words. */
  by?: string;
  /** For a new spec: its revision, and the first few keys that it changed. */
  revision?: number;
  changed?: string[];
}

/** The last lines of a server's console, without secrets and control characters. */
export interface ConsoleLog {
  ref: string;
  serverId: string;
  /** When the lines were read. */
  at: string;
  lines: string[];
  /** The lines were saved when the server failed, and the server may be gone. */
  saved?: true;
}

export interface Explanation {
  status: Status;
  /** The latest events, oldest first. */
  story: StoryEntry[];
  /** Of the last server that failed after it had booted. */
  console?: ConsoleLog;
}

export interface LeasedMachine {
  ref: string;
  name: string;
  pool: string;
  cloud: string;
  serverId: string;
  addresses: Address[];
}

/** `refused`: no pool could ever serve the lease. `revoked`: its pool was deleted with `--force` or `--keep`. */
export type LeaseEnd = 'released' | 'expired' | 'refused' | 'revoked';

/** `cloud` and `pool` are those of the machines. Until the grant, `cloud` is empty. */
export interface LeaseStatus extends Omit<Status, 'ref' | 'kind'> {
  ref: LeaseRef;
  kind: 'Lease';
  /** Tells this lease from an earlier or later lease of the same name. */
  uid?: string;
  /** In order of preference. */
  pools: string[];
  count: number;
  /** A pool has taken the lease into its queue. */
  queued?: boolean;
  /** Empty unless the lease is Ready or Degraded. */
  machines: LeasedMachine[];
  /** Absent if the lease never expires. */
  expiresAt?: string;
  ended?: LeaseEnd;
}

export type AnyStatus = Status | LeaseStatus;

export interface LeaseExplanation extends Omit<Explanation, 'status'> {
  status: LeaseStatus;
}
