// docs/architecture.md lists who writes and reads each key.
import type { Reason } from '../model/reasons.js';
import type { Registration, ResourceKind } from '../model/template.js';
import type { Deployment } from './host.js';
import type { LeaseRecord } from './lease.js';
import type { Hold } from './ledger.js';
import type { Listing } from './listing.js';
import type { Pin } from './pin.js';

/** What ledgers and audits must know of a workflow. A memo comes with a list of workflows, and outlives a termination. */
export interface Memo {
  pin?: Pin;
  hold?: Hold;
  owns?: ServerMemo;
  node?: HostMemo;
  lease?: LeaseRecord;
  listing?: Listing;
}

export interface ServerMemo {
  attempt?: string;
  /** Each kind of cloud resource that the server uses. The id is null until the attempt has succeeded. */
  ids: Partial<Record<ResourceKind, string | null>>;
  /** What the workflow believes to be wrong with its server. */
  health?: Reason;
  /** The key of the last sighting. */
  seen?: string;
  /** The attempts that made other servers of this name, which the workflow has reported and leaves alone. */
  reported?: string[];
  /** The registries that the audit is to ask about the server's health. */
  watched?: Registered[];
  /** For a server with parts: the ids of all that it knows of, and which of them is its floating IP. */
  parts?: { ids: string[]; addressId?: string };
  /** The run has made no stable part after this time. Absent while the run holds quota. */
  partsMadeByMs?: number;
}

export interface Registered extends Registration {
  /** What the registry gave back, for later calls. */
  receipt?: Record<string, unknown>;
}

export interface HostMemo {
  uuid: string;
  /** Set while the host is idle: the node's `seen` at the last read. The audit nudges the host when that changes. */
  seen?: string;
  deployed?: Deployment;
}
