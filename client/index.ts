// Released types keep their meaning: a `Spec` or `PoolSpec` has `replicas`, a `ServerTemplate` has its networks as names,
// and a `Status` is never a lease's. The source uses the specs' names for the wider types, so they are renamed here.
export type { Consent } from '../model/consent.js';
export type { SpecChange } from '../model/diff.js';
export type { Labels } from '../model/labels.js';
export type { LeaseRequest, Ttl } from '../model/lease.js';
export type { Dimension, QuotaLine } from '../model/quota.js';
export type { Diagnosis, Reason } from '../model/reasons.js';
export type { Kind, LeaseRef } from '../model/ref.js';
export type {
  Deletion,
  Destruction,
  DiskOrAddress,
  DoctorCheck,
  DoctorReport,
  GoingMachine,
  ImportedServer,
  ImportReport,
  Orphan,
  OrphanedPort,
  OrphanReport,
  PlanChange,
  PlanItem,
  PlanReport,
  QuotaReport,
} from '../model/reports.js';
export type { Revision } from '../model/revision.js';
export type { Scaling } from '../model/scaling.js';
export type {
  DataVolume,
  FixedSpec as Spec,
  HostSpec,
  NamedAddress,
  NamedPort,
  NamedVolume,
  NetworkPort,
  NewAddress,
  PlainPoolSpec as PoolSpec,
  PlainServerSpec as ServerSpec,
  PlainTemplate as ServerTemplate,
  PoolSpec as AnyPoolSpec,
  ScalingPoolSpec,
  SecretRef,
  ServerSpec as AnyServerSpec,
  ServerTemplate as AnyServerTemplate,
  Spec as AnySpec,
} from '../model/spec.js';
export type {
  Address,
  ConsoleLog,
  Drift,
  Explanation,
  LeasedMachine,
  LeaseEnd,
  LeaseExplanation,
  LeaseStatus,
  Leftover,
  Part,
  Phase,
  Problem,
  ReplicaCounts,
  Status,
  StoryEntry,
} from '../model/status.js';
export type { ResourceKind } from '../model/template.js';
export type { ConnectOptions } from './connect.js';
export { MusterError, type Applied, type ErrorCode, type ErrorDetails, type SpecProblem } from './errors.js';
export type { FollowOptions } from './follow.js';
export type { InventoryEntry, InventoryOptions } from './inventory.js';
export type { LeaseBody, LeaseOptions, WithLeaseOptions } from './leases/holder.js';
export type { ReleaseOptions, RenewOptions } from './leases/requests.js';
export type { Listed, ListOptions } from './list.js';
export { Muster } from './muster.js';
export type { DeleteOptions } from './plan-delete.js';
export type { Pruned, PruneOptions } from './prune.js';
export type { RollbackOptions } from './revisions.js';
export type { LogsOptions, ServerRequested } from './server-actions.js';
export type { SlurmConfig, SlurmConfigOptions } from './slurm/config.js';
export type { SlurmChange, SlurmPass, SlurmSyncOptions } from './slurm/sync.js';
export { loadSpecs, parseSpecs } from './specs/load.js';
export type { Goal, LeaseWaitOptions, WaitOptions } from './wait.js';
