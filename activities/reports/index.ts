import type { Consent } from '../../model/consent.js';
import type { DoctorReport, OrphanReport, QuotaReport } from '../../model/reports.js';
import type { Spec } from '../../model/spec.js';
import type { ActivityContext } from '../context.js';
import { runDoctorChecks } from './doctor.js';
import { findOrphans } from './orphans.js';
import { gatherPlanFacts, type PlanFacts } from './plan.js';
import { readQuota } from './quota.js';

export interface ReportActivities {
  readQuota(cloud: string): Promise<QuotaReport>;
  findOrphans(cloud: string, remove: boolean): Promise<OrphanReport>;
  runDoctorChecks(cloud: string): Promise<DoctorReport>;
  gatherPlanFacts(specs: Spec[], consent: Consent): Promise<PlanFacts>;
}

export function reportActivities(context: ActivityContext): ReportActivities {
  return {
    readQuota: (cloud) => readQuota(context, cloud),
    findOrphans: (cloud, remove) => findOrphans(context, cloud, remove),
    runDoctorChecks: (cloud) => runDoctorChecks(context, cloud),
    gatherPlanFacts: (specs, consent) => gatherPlanFacts(context, specs, consent),
  };
}
