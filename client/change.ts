import type { WorkflowHandle } from '@temporalio/client';
import type { SignalDefinition } from '@temporalio/common';
import type { Consent } from '../model/consent.js';
import { refOf } from '../model/ref.js';
import { MAX_REPLICAS } from '../model/scaling.js';
import type { Spec } from '../model/spec.js';
import type { Listing } from '../protocol/listing.js';
import {
  applyUpdate,
  refreshSignal,
  scaleUpdate,
  type ApplyOutcome,
  type ApplyRequest,
  type Asker,
} from '../protocol/messages.js';
import { initialSearchAttributes } from '../protocol/search-attributes.js';
import { CANCEL_NOTICE, WORKFLOWS } from '../protocol/workflows.js';
import { asker } from './asker.js';
import { findNameClash } from './clashes.js';
import { hasCode, leaseEndedError, MusterError, type Applied } from './errors.js';
import { openRefs } from './list.js';
import { targetOf, type Target } from './refs.js';
import { queryStatus, readStatus } from './status.js';
import type { Temporal } from './temporal.js';

/** Starts or updates the workflow of each spec. The specs are valid, and a refused spec does not stop the others. */
export async function applySpecs(temporal: Temporal, specs: Spec[], consent: Consent): Promise<Applied[]> {
  const clashes = (await temporal.limit.map(specs, (spec) => findNameClash(temporal, spec))).filter(Boolean);
  if (clashes.length > 0) throw new MusterError('Refused', clashes.join('\n'), 'Nothing was started.');

  const errors: MusterError[] = [];
  const outcomes = await temporal.limit.map(specs, async (spec): Promise<Applied[]> => {
    if (errors.some((error) => error.code === 'TemporalUnavailable')) return [];
    try {
      const canUpdate = !errors.some((error) => error.code === 'NoWorker');
      const outcome = await startOrUpdate(temporal, spec, consent, canUpdate);
      return outcome ? [{ ref: refOf(spec), outcome }] : [];
    } catch (error) {
      if (!(error instanceof MusterError)) throw error;
      errors.push(error);
      return [];
    }
  });
  const applied = outcomes.flat();
  const [first] = errors;
  if (!first) return applied;
  const message = [...new Set(errors.map((error) => error.message))].join('\n');
  throw new MusterError(first.code, message, first.nextStep, { applied }, { cause: first.cause });
}

async function startOrUpdate(
  temporal: Temporal,
  spec: Spec,
  consent: Consent,
  canUpdate: boolean,
): Promise<Applied['outcome'] | undefined> {
  if (await startWorkflow(temporal, spec, consent)) return 'created';
  if (!canUpdate) return undefined;
  try {
    return await sendApply(temporal, { spec, ...consent });
  } catch (error) {
    // The workflow ended between the two calls.
    if (hasCode(error, 'NotFound') && (await startWorkflow(temporal, spec, consent))) return 'created';
    throw error;
  }
}

export function sendApply(temporal: Temporal, request: ApplyRequest): Promise<ApplyOutcome> {
  return sendUpdate(temporal, targetOf(refOf(request.spec)), (handle) =>
    handle.executeUpdate(applyUpdate, { args: [{ ...request, ...asker() }] }),
  );
}

function startWorkflow(temporal: Temporal, spec: Spec, consent: Consent): Promise<string | undefined> {
  const { type, taskQueue } = WORKFLOWS[spec.kind];
  return temporal.startUnlessOpen(type, {
    taskQueue,
    workflowId: refOf(spec),
    args: [spec, { ...consent, ...asker() }],
    // Selectors and the protection then hold before any worker has run the workflow.
    memo: { listing: { labels: spec.labels, protected: spec.protect || undefined } satisfies Listing },
    typedSearchAttributes: initialSearchAttributes(spec),
    // The UI reads the summary as Markdown, so the summary leaves out the cloud's name, which may be any text.
    staticSummary: `${spec.kind} ${spec.name}. ${CANCEL_NOTICE}`,
  });
}

export async function sendUpdate<Outcome>(
  temporal: Temporal,
  target: Target,
  send: (handle: WorkflowHandle) => Promise<Outcome>,
): Promise<Outcome> {
  // Temporal may still deliver an update that was given up on, so look for a worker with a harmless query first.
  await queryStatus(temporal, target);
  return temporal.askWorker(target.taskQueue, (client) => send(client.workflow.getHandle(target.ref)));
}

export async function scalePool(
  temporal: Temporal,
  target: Target,
  replicas: number,
  remove: string[],
): Promise<Applied> {
  if (target.kind !== 'Pool') {
    throw new MusterError('InvalidArgument', `${target.ref} is not a pool.`, 'Only pool/NAME can be scaled.');
  }
  if (!Number.isInteger(replicas) || replicas < 0 || replicas > MAX_REPLICAS) {
    const nextStep = `Give a whole number from 0 to ${MAX_REPLICAS}.`;
    throw new MusterError('InvalidArgument', `A pool cannot have ${replicas} replicas.`, nextStep);
  }
  const request = { replicas, remove: remove.map((member) => targetOf(member).ref), ...asker() };
  const outcome = await sendIfOpen(temporal, target, () =>
    sendUpdate(temporal, target, (handle) => handle.executeUpdate(scaleUpdate, { args: [request] })),
  );
  return { ref: target.ref, outcome };
}

export function sendSignal<Request extends Asker>(
  temporal: Temporal,
  target: Target,
  signal: SignalDefinition<[Request?]>,
  request: Request,
): Promise<void> {
  return sendIfOpen(temporal, target, () =>
    temporal.call((client) => client.workflow.getHandle(target.ref).signal(signal, request)),
  );
}

/** Gives the references of the resources that were signalled. */
export async function refreshAll(temporal: Temporal): Promise<string[]> {
  const refreshed = await temporal.limit.map(await openRefs(temporal), (ref) =>
    temporal
      .call((client) => client.workflow.getHandle(ref).signal(refreshSignal))
      .then(
        () => [ref],
        (error: unknown) => {
          // The workflow has ended since it was listed.
          if (hasCode(error, 'NotFound')) return [];
          throw error;
        },
      ),
  );
  return refreshed.flat().sort();
}

/** Temporal says "not found" of an ended workflow too, so the error here says how the workflow ended. */
export async function sendIfOpen<T>(temporal: Temporal, target: Target, send: () => Promise<T>): Promise<T> {
  try {
    return await send();
  } catch (error) {
    if (!hasCode(error, 'NotFound')) throw error;
    const status = await readStatus(temporal, target);
    // A pool may have filled the slot again since.
    if (status.phase !== 'Deleted') return send();
    if (status.kind === 'Lease') throw leaseEndedError(status);
    throw new MusterError('Deleted', `${target.ref} was deleted.`, 'Apply its spec to create it again.', { status });
  }
}
