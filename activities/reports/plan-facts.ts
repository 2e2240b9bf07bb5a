// What `muster plan` learns in the cloud and in Temporal. The workflow works the plan out from it.
import type { Amounts, Dimension } from '../../model/quota.js';
import type { Cause } from '../../model/reasons.js';
import type { Destruction, PlanChange, PlanItem } from '../../model/reports.js';
import type { Deployment, NodeObservation } from '../../protocol/host.js';
import type { Preview } from '../../protocol/preview.js';
import type { Pin } from '../../protocol/pin.js';
import type { StampedResource } from '../../protocol/stamp.js';
import type { QuotaSnapshot } from '../quota/snapshot.js';
import type { Resolution } from '../template/resolve.js';
import type { PartFacts } from './plan-parts.js';
import type { Outlook } from '../host/obstacles.js';

export type HostFacts = NodeObservation & Outlook & { deployed?: Deployment };

export interface SpecFacts {
  /** Absent if the spec has no open workflow. */
  preview?: Preview;
  changes?: PlanChange[];
  /** Of the first few servers that would go. */
  destruction?: Destruction;
  pin?: Pin;
  /** Absent for a host, or if a name could not be resolved. */
  resolution?: Resolution;
  /** The template fingerprint of each server that an apply would pick up from an earlier run. */
  found?: string[];
  /** Examples of what has the spec's name in its stamp but another owner, and would block an apply. */
  foreign?: StampedResource[];
  /** The quota that each server of the applied spec takes, if that spec has another template. */
  formerAmounts?: Amounts;
  /** Set if the spec has a server group with a limit. `hasFormer`: the servers of the applied spec are in it too. */
  serverGroup?: { id: string; name: string; free: number; hasFormer: boolean };
  parts?: PartFacts;
  /** The server in `found` would be imported. */
  imports?: true;
  /** `problem` is why the spec's existing server would not be imported. */
  importRefused?: true;
  warnings?: string[];
  /** The warnings of servers that have its names, which count only if something is built. */
  strangers?: string[];
  drift?: PlanItem['drift'];
  host?: HostFacts;
  problem?: Cause;
}

export interface PlanFacts {
  /** In the order of the specs. */
  specs: SpecFacts[];
  /** The quota of each scope. */
  rooms: Record<string, (QuotaSnapshot & { doubtful?: Dimension[] }) | { problem: Cause }>;
}
