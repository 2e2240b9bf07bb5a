import { auditActivities, type AuditActivities } from './audit/find-drift.js';
import { checkSpec } from './check-spec.js';
import { ActivityContext, type ActivityOptions } from './context.js';
import { hostActivities, type HostActivities } from './host/activities.js';
import { ledgerActivities, type LedgerActivities } from './quota/reserve.js';
import { registrationActivities, type RegistrationActivities } from './registries/drivers.js';
import { reportActivities, type ReportActivities } from './reports/index.js';
import { refreshQuotas } from './quota/metrics.js';
import { createActivities as creates } from './server/send-once.js';
import { healthActivities, type HealthActivities } from './server/health.js';
import { ownershipActivities, type OwnershipActivities } from './server/ownership.js';
import { prepareActivities, type PrepareActivities } from './server/prepare.js';
import { surveyActivities, type SurveyActivities } from './server/discover.js';
import { wrapActivities } from './support/wrap-activity.js';
import { WorkerSlotShares } from './support/worker-slot-shares.js';
import { censusActivities, type CensusActivities } from './pool/member-workflows.js';

export { ensureAudits } from './audit/find-drift.js';
export type { ActivityOptions } from './context.js';
export type { EarlierHostRun } from './host/earlier-run.js';
export type { HostFacts } from './reports/orphaned-nodes.js';
export type { HostRequest } from './host/observe.js';
export type { RegistryCall } from './registries/driver.js';
export type { Machine, Registry } from './registries/registry.js';
export type { PlanFacts, SpecFacts } from './reports/plan.js';
export type { QuotaSnapshot } from './reports/quota.js';
export { CREATE_OVERDUE_MS, type CreateActivities, type CreateOutcome } from './server/send-once.js';
export type { PoolDiscovery, ServerDiscovery, DiscoveryRequest } from './server/discover.js';

export interface Activities
  extends
    AuditActivities,
    CensusActivities,
    HealthActivities,
    HostActivities,
    LedgerActivities,
    OwnershipActivities,
    PrepareActivities,
    RegistrationActivities,
    ReportActivities,
    SurveyActivities {
  checkSpec: typeof checkSpec;
}

export interface ActivitySets {
  regular: object;
  /** For the creates' own task queue. */
  creates: object;
  /** Not an activity: the worker calls it to keep its metrics fresh. */
  refreshQuotas(): Promise<void>;
  close(): Promise<void>;
}

export function buildActivities(options: ActivityOptions): ActivitySets {
  const context = new ActivityContext(options);
  const { secrets } = context;
  const shares = new WorkerSlotShares(options.activitySlots);
  const activities = {
    checkSpec,
    ...auditActivities(context),
    ...censusActivities(context),
    ...healthActivities(context),
    ...hostActivities(context),
    ...ledgerActivities(context),
    ...ownershipActivities(context),
    ...prepareActivities(context),
    ...registrationActivities(context),
    ...reportActivities(context),
    ...surveyActivities(context),
  };
  return {
    regular: wrapActivities(activities, secrets, shares),
    creates: wrapActivities({ ...creates(context) }, secrets, shares),
    refreshQuotas: () => refreshQuotas(context),
    close: () => context.close(),
  };
}
