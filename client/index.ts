export type { Consent } from '../model/consent.js';
export type { Dimension, QuotaLine } from '../model/quota.js';
export type { Diagnosis, Reason } from '../model/reasons.js';
export type { Kind } from '../model/ref.js';
export type {
  DoctorCheck,
  DoctorReport,
  Orphan,
  OrphanReport,
  PlanItem,
  PlanReport,
  QuotaReport,
} from '../model/reports.js';
export type { HostSpec, PoolSpec, SecretRef, ServerSpec, ServerTemplate, Spec } from '../model/spec.js';
export type {
  Address,
  Explanation,
  Leftover,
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
export type { Listed, ListOptions } from './list.js';
export { Muster } from './muster.js';
export { loadSpecs, parseSpecs } from './specs/load.js';
export type { Goal, WaitOptions } from './wait.js';
