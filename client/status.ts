import type { WorkflowExecutionInfo } from '@temporalio/client';
import { poolRef, type Kind } from '../model/ref.js';
import type { AnyStatus, Explanation, Phase, Status } from '../model/status.js';
import type { Listing } from '../protocol/listing.js';
import type { Memo, ServerMemo } from '../protocol/memo.js';
import { explainQuery, statusQuery } from '../protocol/messages.js';
import { SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { hasCode, MusterError } from './errors.js';
import { recordOf, statusOfRecord } from './leases/memo.js';
import type { Target } from './refs.js';
import type { Temporal } from './temporal.js';

/** A run of a workflow, as it is listed or described. */
export type RunInfo = Omit<WorkflowExecutionInfo, 'raw'>;

export function describeRun(temporal: Temporal, ref: string, runId?: string): Promise<RunInfo> {
  return temporal.call((client) => client.workflow.getHandle(ref, runId).describe());
}

/** The latest run, open or closed. Undefined if Temporal has none. */
export async function findRun(temporal: Temporal, ref: string): Promise<RunInfo | undefined> {
  try {
    return await describeRun(temporal, ref);
  } catch (error) {
    if (hasCode(error, 'NotFound')) return undefined;
    throw error;
  }
}

export async function isOpen(temporal: Temporal, ref: string): Promise<boolean> {
  const run = await findRun(temporal, ref);
  return run !== undefined && run.closeTime === undefined;
}

/** Absent for a workflow that no worker of this release has run yet. */
export function listingIn(run: RunInfo | undefined): Listing | undefined {
  return (run?.memo as Memo | undefined)?.listing;
}

/** What the workflow believes of its server. Every release writes this. */
export function ownedIn(run: RunInfo): ServerMemo | undefined {
  return (run.memo as Memo | undefined)?.owns;
}

/** True for a built server that its listing does not describe, as only a worker of the first release has run it. */
export function lacksListing(run: RunInfo): boolean {
  const [serverId, listing] = [ownedIn(run)?.ids.server, listingIn(run)];
  return Boolean(serverId) && (listing?.serverId !== serverId || listing?.addresses === undefined);
}

/** As much of a status as Temporal can tell without a worker. */
export function recordedStatus({ ref, kind, name }: Target, run?: RunInfo): Status {
  const attributes = run?.typedSearchAttributes;
  const pool = kind === 'Server' ? attributes?.get(SEARCH_ATTRIBUTES.pool) : undefined;
  const { build: _build, ...listed } = listingIn(run) ?? {};
  return {
    ref,
    kind: kind as Kind,
    name,
    cloud: attributes?.get(SEARCH_ATTRIBUTES.cloud) ?? '',
    phase: (attributes?.get(SEARCH_ATTRIBUTES.phase) as Phase | undefined) ?? 'Provisioning',
    paused: attributes?.get(SEARCH_ATTRIBUTES.paused) ?? false,
    failures: {},
    ...(pool && { pool }),
    ...listed,
  };
}

export function deletedStatus(target: Target, run?: RunInfo): Status {
  return { ...recordedStatus(target, run), phase: 'Deleted', paused: false };
}

export function queryStatus(temporal: Temporal, { ref, taskQueue }: Target): Promise<Status> {
  return temporal.askWorker(taskQueue, (client) => client.workflow.getHandle(ref).query(statusQuery));
}

/** For a closed run, goes by how the run ended: a query would answer for a terminated workflow as if it were alive. */
export async function statusOfRun(temporal: Temporal, target: Target, run: RunInfo): Promise<AnyStatus> {
  const { ref, kind, taskQueue } = target;
  const lease = recordOf(run);
  if (lease?.ended) return statusOfRecord(lease, run);
  // A lease that no worker has run yet is asked for its status only to find out that there is no worker.
  if (lease && !run.closeTime && (lease.uid || (await temporal.hasWorker(taskQueue))))
    return statusOfRecord(lease, run);
  switch (run.status.name) {
    case 'COMPLETED':
    case 'FAILED':
      return temporal.call((client) => client.workflow.result(ref, run.runId) as Promise<Status>);
    case 'CANCELLED':
      return deletedStatus(target, run);
    case 'TERMINATED':
    case 'TIMED_OUT':
      if (kind === 'Lease') {
        const message = `The workflow of ${ref} was terminated. Its machines stay with their holder.`;
        throw new MusterError('Terminated', message, 'Renew it or release it, either of which starts it again.');
      }
      throw new MusterError(
        'Terminated',
        `The workflow of ${ref} was terminated. The cloud is as it was, and nothing looks after it.`,
        'Apply its spec again to pick it up; after that it can also be deleted.',
      );
    default:
      return queryStatus(temporal, target);
  }
}

export async function readStatus(temporal: Temporal, target: Target): Promise<AnyStatus> {
  const status = await statusOfRun(temporal, target, await describeRun(temporal, target.ref));
  if (status.kind !== 'Server' || status.pool === undefined) return status;
  // Only the pool keeps the labels, so that a change of them is no work for its members.
  const labels = listingIn(await findRun(temporal, poolRef(status.pool)))?.labels;
  return labels ? { ...status, labels } : status;
}

export async function readExplanation(temporal: Temporal, target: Target): Promise<Explanation> {
  const { ref, taskQueue } = target;
  const run = await describeRun(temporal, ref);
  const final = run.closeTime && (await statusOfRun(temporal, target, run));
  const { status, ...told } = await temporal.askWorker(taskQueue, (client) =>
    client.workflow.getHandle(ref).query(explainQuery),
  );
  return { status: (final as Status | undefined) ?? status, ...told };
}
