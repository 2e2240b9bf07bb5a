import type { SpecChange } from './diff.js';
import type { Dimension, QuotaLine } from './quota.js';
import type { Diagnosis } from './reasons.js';
import type { ServerSpec } from './spec.js';
import type { Drift, Leftover } from './status.js';
import type { ResourceKind } from './template.js';

export type QuotaReport = Record<'cores' | 'ramMb' | 'instances', QuotaLine> &
  Partial<Record<Dimension, QuotaLine>> & { cloud: string; waiting: number };

export interface Orphan {
  kind: ResourceKind | 'node';
  id: string;
  name: string;
  /** The reference in its stamp, which no open workflow has. */
  owner: string;
  deleted: boolean;
  /** A node that Muster did not enroll loses its stamp instead, and is no orphan any more. */
  released?: true;
  /** Why it was not deleted, if that was asked for. */
  note?: string;
}

export interface OrphanReport {
  cloud: string;
  orphans: Orphan[];
  /** Stable ports, while there are any. */
  ports?: OrphanedPort[];
  /** The data volumes that wait for their name to be applied again. They are no orphans, and are never deleted. */
  kept?: Leftover[];
}

export interface OrphanedPort extends Omit<Orphan, 'kind'> {
  kind: 'port';
}

export interface DoctorCheck {
  name: string;
  outcome: 'ok' | 'failed' | 'absent';
  detail: string;
  remedy?: string;
}

export interface DoctorReport {
  cloud: string;
  ok: boolean;
  checks: DoctorCheck[];
  /** Whether the cloud is Muster's simulator, whose servers do not exist. Absent if the login failed. */
  simulated?: boolean;
}

export interface ImportedServer {
  /** Its `existing` is the server's id. Applying it with `adopt` stamps the server, and changes nothing else. */
  spec: ServerSpec;
  /** What the spec could not express, and what would stop the import. */
  notes: string[];
}

export interface ImportReport {
  cloud: string;
  /** In the order in which they were asked for, each once. */
  servers: ImportedServer[];
}

export interface PlanChange extends SpecChange {
  /** `with-new-machine`: the key alone would change in place, but beside the other changes it reaches only new machines. */
  effect: 'in-place' | 'new-machine' | 'with-new-machine';
}

/** A machine that would be deleted, or deleted and built again. */
export interface GoingMachine {
  ref: string;
  action: 'delete' | 'replace';
  serverId?: string;
}

export interface DiskOrAddress {
  /** The server or host that has it. */
  ref: string;
  kind: 'rootDisk' | 'bootVolume' | 'dataVolume' | 'hostDisks' | 'fixedIp' | 'floatingIp';
  /** A data volume's name, or the address. */
  name?: string;
  /** A volume's id. */
  id?: string;
}

/** What an apply or a delete would destroy. */
export interface Destruction {
  /** The first 20. */
  going?: GoingMachine[];
  /** How many more machines would go. `lost` and `kept` leave theirs out. */
  goingUnlisted?: number;
  lost?: DiskOrAddress[];
  /** What outlives the machines that go. */
  kept?: DiskOrAddress[];
}

/** What a delete or a prune would do to one resource. */
export interface Deletion extends Destruction {
  ref: string;
  /** `none`: it has no open workflow. */
  action: 'delete' | 'refused' | 'none';
  cloud?: string;
  /** With `refused` and `none`, the first says why. */
  notes: string[];
}

export interface PlanItem {
  ref: string;
  action: 'create' | 'update' | 'replace' | 'none' | 'refused';
  /** Machines that would be made, built again and removed. */
  create: number;
  replace: number;
  delete: number;
  /** Against the spec that was last applied. Empty for a new resource, and absent if the worker is of an earlier release. */
  changes?: PlanChange[];
  /** What the apply would destroy, as in `Destruction`. */
  going?: GoingMachine[];
  goingUnlisted?: number;
  lost?: DiskOrAddress[];
  kept?: DiskOrAddress[];
  /** The host was or would be adopted as it runs, so a delete does not erase it. */
  adoptOnly?: true;
  /** Automated cleaning is off for the host's node, so Ironic does not erase its disks. */
  skipsCleaning?: true;
  /** The server that the spec's `existing` names would be imported. */
  imports?: true;
  /** Each name in the spec, and what it stands for. A flavor also has its `size`. */
  resolved: { key: string; name: string; id: string; size?: { cores: number; ramMb: number } }[];
  /** How many of the wanted servers there would be room for. */
  fit?: { wanted: number; fits: number; limitedBy: Dimension[] };
  /** The server group whose limit on members leaves room for fewer than are wanted. */
  limitedByServerGroup?: string;
  notes: string[];
  /** What will fail unless the cloud's policy, or something that Muster cannot see, allows it. */
  warnings?: string[];
  /** How the first few drifted servers differ from the spec. An apply changes none of it. */
  drift?: (Drift & { ref: string })[];
  problem?: Diagnosis;
}

export interface PlanReport {
  /** False if anything is refused, has a problem or does not fit. */
  ok: boolean;
  items: PlanItem[];
  /** With `prune`: what has the labels and is not among the specs. */
  prune?: Deletion[];
}
