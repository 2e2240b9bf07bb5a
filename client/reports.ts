import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { TimeoutFailure } from '@temporalio/client';
import type { Consent } from '../model/consent.js';
import { formatDuration } from '../model/duration.js';
import { refOf } from '../model/ref.js';
import type { ImportReport, PlanReport } from '../model/reports.js';
import type { Spec } from '../model/spec.js';
import { TASK_QUEUES, type ReportWorkflows } from '../protocol/workflows.js';
import { findNameClash } from './clashes.js';
import { hasCode, MusterError } from './errors.js';
import type { Temporal } from './temporal.js';
import { causesOf } from './temporal-errors.js';

/** Long enough for a request to a slow cloud to time out first, which gives the better message. */
const REPORT_TIMEOUT_MS = 5 * 60_000;
const PROBE_INTERVAL_MS = 1000;
/** Every workflow answers this query. */
const PROBE_QUERY = '__temporal_workflow_metadata';
/** Temporal refuses a payload over 2 MiB. */
const MAX_PLAN_BYTES = 1_800_000;
/** Their specs have to fit in one payload too. */
const MAX_IMPORTS = 500;

type Report<Type extends keyof ReportWorkflows> = Awaited<ReturnType<ReportWorkflows[Type]>>;

export async function runReport<Type extends keyof ReportWorkflows>(
  temporal: Temporal,
  type: Type,
  request: Parameters<ReportWorkflows[Type]>[0],
): Promise<Report<Type>> {
  const workflowId = `report/${type}/${randomUUID()}`;
  const options = { workflowId, taskQueue: TASK_QUEUES.control, workflowExecutionTimeout: REPORT_TIMEOUT_MS };
  const handle = await temporal.call((client) =>
    client.workflow.start(type as string, { ...options, args: [request] }),
  );
  const done = new AbortController();
  try {
    const result = temporal.call(() => handle.result() as Promise<Report<Type>>, REPORT_TIMEOUT_MS + 10_000);
    return await Promise.race([result, failWithoutWorker(temporal, workflowId, done.signal)]);
  } catch (error) {
    // Otherwise the next worker would run the report for nobody, and a report may delete orphans.
    if (hasCode(error, 'NoWorker')) await temporal.call(() => handle.terminate('No worker')).catch(() => undefined);
    if (!hasCode(error, 'TemporalError') || !causesOf(error).some((cause) => cause instanceof TimeoutFailure))
      throw error;
    const message = `The worker had no answer within ${formatDuration(REPORT_TIMEOUT_MS)}.`;
    throw new MusterError('Timeout', message, "Look at the worker's log.", {}, { cause: error });
  } finally {
    done.abort();
  }
}

async function failWithoutWorker(temporal: Temporal, workflowId: string, signal: AbortSignal): Promise<never> {
  for (;;) {
    await sleep(PROBE_INTERVAL_MS, undefined, { signal });
    await temporal.askWorker(TASK_QUEUES.control, (client) => client.workflow.getHandle(workflowId).query(PROBE_QUERY));
  }
}

/** The worker's plan, with the name clashes that an apply would refuse. */
export async function planSpecs(temporal: Temporal, specs: Spec[], consent: Consent): Promise<PlanReport> {
  if (Buffer.byteLength(JSON.stringify(specs)) > MAX_PLAN_BYTES) {
    const message = `These specs come to more than ${MAX_PLAN_BYTES / 1e6} MB, too much for one plan.`;
    throw new MusterError('InvalidArgument', message, 'Plan them in parts.');
  }
  const clashes = new Map(
    await temporal.limit.map(specs, async (spec) => [refOf(spec), await findNameClash(temporal, spec)] as const),
  );
  const plan = await runReport(temporal, 'reportPlan', { specs, ...consent });
  for (const item of plan.items) {
    const clash = clashes.get(item.ref);
    if (clash === undefined || item.action === 'refused') continue;
    const nothingGoes = { going: undefined, goingUnlisted: undefined, lost: undefined, kept: undefined };
    Object.assign(item, { action: 'refused', create: 0, replace: 0, delete: 0, notes: [clash] }, nothingGoes);
    plan.ok = false;
  }
  return plan;
}

export function describeImports(temporal: Temporal, cloud: string, servers: string[]): Promise<ImportReport> {
  if (servers.length === 0 || servers.some((server) => typeof server !== 'string' || server === ''))
    throw new MusterError('InvalidArgument', 'An import needs the name or id of each server.', '');
  if (servers.length > MAX_IMPORTS)
    throw new MusterError('InvalidArgument', `One import takes up to ${MAX_IMPORTS} servers.`, 'Import them in parts.');
  return runReport(temporal, 'reportImport', { cloud, servers });
}
