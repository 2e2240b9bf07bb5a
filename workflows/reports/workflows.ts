// Short workflows that let a client without cloud credentials ask a worker about a cloud.
import { ApplicationFailure } from '@temporalio/workflow';
import type { Consent } from '../../model/consent.js';
import { describeCause, failureTypeOf } from '../../model/reasons.js';
import type { DoctorReport, ImportReport, OrphanReport, PlanReport, QuotaReport } from '../../model/reports.js';
import type { Spec } from '../../model/spec.js';
import type { ConsoleLog } from '../../model/status.js';
import type { ConsoleRequest } from '../../protocol/console.js';
import { activities } from '../runtime/activities.js';
import { causeOf } from '../runtime/failures.js';
import { workOutPlan } from './plan.js';

export function reportQuota({ cloud }: { cloud: string }): Promise<QuotaReport> {
  return answer(activities("Read the cloud's usage and the ledger").readQuota(cloud));
}

export function reportOrphans(request: { cloud: string; delete?: boolean }): Promise<OrphanReport> {
  const remove = request.delete === true;
  return answer(activities(`${remove ? 'Delete' : 'Find'} what has no owner`).findOrphans(request.cloud, remove));
}

export function reportDoctor({ cloud }: { cloud: string }): Promise<DoctorReport> {
  return answer(activities('Check the settings, the login and each service').runDoctorChecks(cloud));
}

export function reportClouds(): Promise<string[]> {
  return answer(activities("List the worker's clouds").listClouds());
}

export function reportConsole(request: ConsoleRequest): Promise<ConsoleLog> {
  return answer(activities("Read the server's console").readConsole(request));
}

export function reportImport({ cloud, servers }: { cloud: string; servers: string[] }): Promise<ImportReport> {
  return answer(activities('Write a spec for each server').describeImports(cloud, servers));
}

export async function reportPlan({ specs, ...consent }: { specs: Spec[] } & Consent): Promise<PlanReport> {
  const facts = await answer(activities('Resolve names and read the quota').gatherPlanFacts(specs, consent));
  return workOutPlan(specs, consent, facts, Date.now());
}

/** Somebody is waiting, so a failure is passed on with its reason instead of being waited out. */
async function answer<T>(call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (error) {
    const cause = causeOf(error);
    throw ApplicationFailure.nonRetryable(describeCause(cause), failureTypeOf(cause), cause);
  }
}
