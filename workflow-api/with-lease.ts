import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowCancellationType,
  condition,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  setHandler,
  startChild,
  uuid4,
  workflowInfo,
  type ChildWorkflowHandle,
  type SignalDefinition,
  type Workflow,
} from '@temporalio/workflow';
import { describeEnd, objectionToTerms, termsOf, type LeaseRequest, type LeaseTerms } from '../model/lease.js';
import { leaseRef } from '../model/ref.js';
import type { LeaseStatus } from '../model/status.js';
import { leaseStartOptions } from '../protocol/lease-start.js';
import { keepAliveSignal, leaseChangedSignal, leaseUidOf, releaseSignal } from '../protocol/lease.js';
import { WORKFLOWS } from '../protocol/workflows.js';

export interface WithLeaseOptions extends LeaseRequest {
  /** A new name by default. */
  name?: string;
  /** Deletes the machines at the end even if the pool has `policy.reuse`. */
  discard?: boolean;
}

/** By reference, the last that each lease has said of itself. Module state belongs to one run of the user's workflow. */
const heard = new Map<string, LeaseStatus | undefined>();

/**
 * Waits for machines, runs `body` with them, and releases them when it returns, fails or is cancelled.
 * If the lease is lost, `body` is cancelled.
 *
 * @throws ApplicationFailure of type `LeaseRefused` if the lease can never be met, or `LeaseLost` if it has ended.
 */
export async function withLease<T>(options: WithLeaseOptions, body: (lease: LeaseStatus) => Promise<T>): Promise<T> {
  const terms = termsOf(options.name ?? `job-${uuid4().slice(-12)}`, options);
  const ref = leaseRef(terms.name);
  const objection = objectionToTerms(terms) ?? (heard.has(ref) ? `This workflow holds ${ref} already.` : undefined);
  if (objection) throw ApplicationFailure.nonRetryable(objection, 'LeaseRefused');

  heard.set(ref, undefined);
  setHandler(leaseChangedSignal, onLeaseChanged, { description: 'From a Muster lease' });
  try {
    const child = await CancellationScope.nonCancellable(() => startLease(terms));
    const uid = leaseUidOf(child.firstExecutionRunId);
    try {
      return await hold(terms, uid, body);
    } finally {
      await CancellationScope.nonCancellable(async () => {
        let before: LeaseStatus | undefined;
        do {
          before = heard.get(ref);
          await send(ref, releaseSignal, { uid, discard: options.discard });
          // The name is free again only when the lease has closed.
          if (options.name !== undefined) await child.result().catch(() => undefined);
          // A lease that has spoken meanwhile, and not of its end, may have missed the release and been started again.
        } while (heard.get(ref) !== before && !heard.get(ref)?.ended);
      });
    }
  } finally {
    heard.delete(ref);
  }
}

function onLeaseChanged(lease: LeaseStatus): void {
  const { ref, uid, ended } = lease;
  if (heard.has(ref)) heard.set(ref, lease);
  // The lease was terminated, missed its release, and has been started again.
  else if (!ended) void CancellationScope.nonCancellable(() => send(ref, releaseSignal, { uid, discard: true }));
}

/** The lease is a child, so that Temporal releases it at once even if this workflow is terminated. */
async function startLease(terms: LeaseTerms): Promise<ChildWorkflowHandle<Workflow>> {
  try {
    return await startChild(WORKFLOWS.Lease.type, {
      ...leaseStartOptions({ terms, holder: workflowInfo().workflowId }),
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
    });
  } catch (error) {
    if (!(error instanceof Error) || error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    throw ApplicationFailure.nonRetryable(
      `${leaseRef(terms.name)} exists already. Choose another name.`,
      'LeaseRefused',
    );
  }
}

async function hold<T>(terms: LeaseTerms, uid: string, body: (lease: LeaseStatus) => Promise<T>): Promise<T> {
  const ref = leaseRef(terms.name);
  const latest = (): LeaseStatus | undefined => (heard.get(ref)?.uid === uid ? heard.get(ref) : undefined);
  const work = new CancellationScope();
  let isDone = false;
  // Shielded, so that the lease is also renewed while the body cleans up after a cancellation.
  void CancellationScope.nonCancellable(async () => {
    await keepAlive(terms, uid, () => isDone || latest()?.ended !== undefined);
    if (!isDone) work.cancel();
  });
  try {
    const result = await work.run(async () => {
      await condition(() => latest() !== undefined);
      const lease = latest() as LeaseStatus;
      throwIfEnded(lease);
      return body(lease);
    });
    throwIfEnded(latest());
    return result;
  } catch (error) {
    throwIfEnded(latest());
    throw error;
  } finally {
    isDone = true;
  }
}

async function keepAlive({ name, ttlMs }: LeaseTerms, uid: string, isOver: () => boolean): Promise<void> {
  if (ttlMs === 0) return condition(isOver);
  while (!(await condition(isOver, Math.ceil(ttlMs / 3), { summary: `Renew lease ${name}` }))) {
    await send(leaseRef(name), keepAliveSignal, { uid, sentAtMs: Date.now() });
  }
}

/** A lease that is not open has ended and has said so, or was terminated and is started again by its pool. */
async function send<Request>(ref: string, signal: SignalDefinition<[Request?]>, request: Request): Promise<void> {
  try {
    await getExternalWorkflowHandle(ref).signal(signal, request);
  } catch (error) {
    if (!(error instanceof ApplicationFailure && error.type === 'ExternalWorkflowExecutionNotFound')) throw error;
  }
}

function throwIfEnded(lease: LeaseStatus | undefined): void {
  if (!lease?.ended) return;
  throw ApplicationFailure.nonRetryable(
    describeEnd(lease),
    lease.ended === 'refused' ? 'LeaseRefused' : 'LeaseLost',
    lease,
  );
}
