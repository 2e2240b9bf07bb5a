// Workflow types, their task queues and their ids. The id of a server, pool, host or lease is its reference: see `refOf`.
import type { Consent } from '../model/consent.js';
import type { AnyKind } from '../model/ref.js';
import type { DoctorReport, ImportReport, OrphanReport, PlanReport, QuotaReport } from '../model/reports.js';
import type { Spec } from '../model/spec.js';
import type { ConsoleLog } from '../model/status.js';
import type { ConsoleRequest } from './console.js';

export const TASK_QUEUES = {
  /** Servers, hosts, leases and their activities. */
  machines: 'muster',
  /** Pools, ledgers, audits and reports, which must not wait behind thousands of machines. */
  control: 'muster-control',
  /** Create activities alone. A create that is still in this queue when a worker dies is known not to have been sent. */
  creates: 'muster-creates',
} as const;

export const WORKFLOWS = {
  Server: { type: 'provisionServer', taskQueue: TASK_QUEUES.machines },
  Pool: { type: 'maintainPool', taskQueue: TASK_QUEUES.control },
  Host: { type: 'provisionHost', taskQueue: TASK_QUEUES.machines },
  Lease: { type: 'holdLease', taskQueue: TASK_QUEUES.machines },
} as const satisfies Record<AnyKind, { type: string; taskQueue: string }>;

/** Ends the summary that the Temporal UI shows beside its Cancel button. */
export const CANCEL_NOTICE = 'Cancel deletes it, unless it is protected.';

export const LEDGER_WORKFLOW = 'keepLedger';
export const ledgerId = (scope: string): string => `ledger/${scope}`;

export const AUDIT_WORKFLOW = 'auditScope';
export const auditId = (scope: string): string => `audit/${scope}`;

/**
 * Short workflows on the control queue, by type, that let a client without credentials ask about a cloud.
 * A report that cannot answer fails with an ApplicationFailure whose type is a Reason and whose one detail is a Cause.
 */
export interface ReportWorkflows {
  reportQuota(request: { cloud: string }): Promise<QuotaReport>;
  reportOrphans(request: { cloud: string; delete?: boolean }): Promise<OrphanReport>;
  reportDoctor(request: { cloud: string }): Promise<DoctorReport>;
  reportClouds(request: object): Promise<string[]>;
  reportConsole(request: ConsoleRequest): Promise<ConsoleLog>;
  reportImport(request: { cloud: string; servers: string[] }): Promise<ImportReport>;
  reportPlan(request: { specs: Spec[] } & Consent): Promise<PlanReport>;
}
