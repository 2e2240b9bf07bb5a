// Starting, renewing, releasing and listing leases.
import {
  describeTerms,
  objectionToTerms,
  objectionToTtl,
  ttlMsOf,
  type LeaseTerms,
  type Ttl,
} from '../../model/lease.js';
import { leaseRef } from '../../model/ref.js';
import type { LeaseStatus } from '../../model/status.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import { leaseStartOptions } from '../../protocol/lease-start.js';
import { leaseUidOf, releaseSignal, renewUpdate, type LeaseRecord } from '../../protocol/lease.js';
import { quoted } from '../../protocol/search-attributes.js';
import { WORKFLOWS } from '../../protocol/workflows.js';
import { hasCode, leaseEndedError, MusterError } from '../errors.js';
import { findRuns } from '../list.js';
import { targetOf, type Target } from '../refs.js';
import { describeRun, findRun, statusOfRun, type RunInfo } from '../status.js';
import type { Temporal } from '../temporal.js';
import { waitFor } from '../wait.js';
import { recordOf, statusOfRecord } from './memo.js';

export interface RenewOptions {
  /** From now on. By default, the lease's ttl so far. */
  ttl?: Ttl;
  /** The `uid` in the lease's status. With it, a later lease of the same name is left alone. */
  uid?: string;
}

export interface ReleaseOptions extends Pick<RenewOptions, 'uid'> {
  /** Deletes the machines even if the pool has `policy.reuse`. */
  discard?: boolean;
}

/** Starts the lease, or finds it open with the same terms. `uid` is absent if it was found before any worker had run it. */
export async function openLease(temporal: Temporal, terms: LeaseTerms): Promise<{ runId: string; uid?: string }> {
  const objection = objectionToTerms(terms);
  if (objection) throw new MusterError('InvalidArgument', objection, '');
  const target = targetOf(leaseRef(terms.name));
  for (;;) {
    const run = await findRun(temporal, target.ref);
    const record = run && recordOf(run);
    if (!run || (run.closeTime && (!record || record.ended))) {
      const runId = await start(temporal, { terms });
      if (runId) return { runId, uid: leaseUidOf(runId) };
    } else if (record?.ended) await waitFor(temporal, target, { for: 'deleted', runId: run.runId });
    else if (record && canonicalJson(record.terms) !== canonicalJson(terms)) throw otherTermsError(record.terms);
    else if (!(await reviveIfTerminated(temporal, run))) return { runId: run.runId, uid: record?.uid };
  }
}

/** A terminated lease still has its machines, and goes on from its memo. Gives true if the run was terminated. */
export async function reviveIfTerminated(temporal: Temporal, run: RunInfo): Promise<boolean> {
  const record = recordOf(run);
  if (run.status.name !== 'TERMINATED' || !record || record.ended) return false;
  await start(temporal, record);
  return true;
}

export async function renewLease(temporal: Temporal, target: Target, { ttl, uid }: RenewOptions): Promise<LeaseStatus> {
  const ttlMs = ttl === undefined ? undefined : ttlMsOf(ttl);
  const objection = ttlMs === undefined ? undefined : objectionToTtl(ttlMs);
  if (objection) throw new MusterError('InvalidArgument', objection, '');
  const status = await whileOpen(temporal, target, () =>
    temporal.askWorker(target.taskQueue, (client) =>
      client.workflow
        .getHandle(target.ref)
        .executeUpdate(renewUpdate, { args: [{ uid, ttlMs, sentAtMs: Date.now() }] }),
    ),
  );
  if (uid !== undefined && status.uid !== uid) throw succeededError(target.ref);
  if (status.ended) throw leaseEndedError(status);
  return status;
}

export async function releaseLease(
  temporal: Temporal,
  target: Target,
  { uid, discard }: ReleaseOptions,
): Promise<void> {
  await whileOpen(temporal, target, () =>
    temporal.call((client) => client.workflow.getHandle(target.ref).signal(releaseSignal, { uid, discard })),
  );
}

export function findOpenLeaseRuns(temporal: Temporal): Promise<RunInfo[]> {
  return findRuns(temporal, `WorkflowType = ${quoted(WORKFLOWS.Lease.type)} AND ExecutionStatus = 'Running'`);
}

/** The open leases, oldest first, as Temporal's index has them. */
export async function listLeases(temporal: Temporal, pool: string | undefined): Promise<LeaseStatus[]> {
  const runs = await findOpenLeaseRuns(temporal);
  const askedAtMs = (run: RunInfo): number => recordOf(run)?.askedAtMs ?? run.startTime.getTime();
  return runs
    .sort((a, b) => askedAtMs(a) - askedAtMs(b))
    .flatMap((run) => {
      const record = recordOf(run);
      return record ? statusOfRecord(record, run) : [];
    })
    .filter((lease) => pool === undefined || (lease.pool ? [lease.pool] : lease.pools).includes(pool));
}

export function succeededError(ref: string): MusterError {
  return new MusterError('Deleted', `${ref} has ended, and a later lease has its name.`, 'Ask for a new lease.');
}

/** Gives the lease's last status instead, if the lease has ended. */
async function whileOpen<T>(temporal: Temporal, target: Target, send: () => Promise<T>): Promise<T | LeaseStatus> {
  try {
    return await send();
  } catch (error) {
    if (!hasCode(error, 'NotFound')) throw error;
    const run = await describeRun(temporal, target.ref);
    if (!run.closeTime || (await reviveIfTerminated(temporal, run))) return send();
    return (await statusOfRun(temporal, target, run)) as LeaseStatus;
  }
}

function start(temporal: Temporal, record: LeaseRecord): Promise<string | undefined> {
  return temporal.startUnlessOpen(WORKFLOWS.Lease.type, leaseStartOptions(record));
}

function otherTermsError(terms: LeaseTerms): MusterError {
  const ref = leaseRef(terms.name);
  const message = `${ref} exists with other terms: ${describeTerms(terms)}.`;
  return new MusterError('Refused', message, `Repeat those terms, choose another name, or run muster release ${ref}.`);
}
