import { auditActivities, type AuditActivities } from './audit.js';
import { checkSpec } from './check-spec.js';
import { ActivityContext, type ActivityOptions } from './context.js';
import { hostActivities, type HostActivities } from './ironic/host.js';
import { ledgerActivities, type LedgerActivities } from './ledger.js';
import { registrationActivities, type RegistrationActivities } from './registries/registration.js';
import { reportActivities, type ReportActivities } from './reports/index.js';
import { refreshQuotas } from './reports/quota-readings.js';
import { createActivities as creates } from './server/create.js';
import { healthActivities, type HealthActivities } from './server/health.js';
import { ownershipActivities, type OwnershipActivities } from './server/ownership.js';
import { prepareActivities, type PrepareActivities } from './server/prepare.js';
import { surveyActivities, type SurveyActivities } from './server/survey.js';
import { guardAll } from './support/guard.js';
import { SlotShares } from './support/slot-shares.js';
import { censusActivities, type CensusActivities } from './temporal/census.js';

export { ensureAudits } from './audit.js';
export type { ActivityOptions } from './context.js';
export type { EarlierHostRun } from './ironic/past.js';
export type { HostFacts } from './ironic/reports.js';
export type { HostRequest } from './ironic/sighting.js';
export type { RegistryCall } from './registries/registrar.js';
export type { Machine, Registry } from './registries/registry.js';
export type { PlanFacts, SpecFacts } from './reports/plan.js';
export type { QuotaSnapshot } from './reports/quota.js';
export { CREATE_OVERDUE_MS, type CreateActivities, type CreateOutcome } from './server/create.js';
export type { PoolDiscovery, ServerDiscovery, DiscoveryRequest } from './server/survey.js';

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
  const shares = new SlotShares(options.activitySlots);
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
    regular: guardAll(activities, secrets, shares),
    creates: guardAll({ ...creates(context) }, secrets, shares),
    refreshQuotas: () => refreshQuotas(context),
    close: () => context.close(),
  };
}
