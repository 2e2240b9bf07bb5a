import {
  ApplicationFailure,
  isGrpcServiceError,
  NamespaceNotFoundError,
  WorkflowNotFoundError,
  type Client,
  type Connection,
} from '@temporalio/client';
import { describeConnectionError, GRPC, messageOf } from '../common/errors.js';
import { describeCause, diagnose, isReason, type Cause, type Diagnosis } from '../model/reasons.js';
import { REFUSED } from '../protocol/messages.js';
import { MusterError, type ErrorCode } from './errors.js';

export const START_WORKER = 'Start one with muster worker, or Temporal and a worker together with muster dev.';

export function causesOf(error: unknown): unknown[] {
  return error instanceof Error && error.cause ? [error, ...causesOf(error.cause)] : [error];
}

/** Whether a call timed out, as opposed to being refused. Temporal reports some missed deadlines as unavailable. */
export function wentUnanswered(error: unknown): boolean {
  const grpc = causesOf(error).find(isGrpcServiceError);
  if (!grpc) return false;
  return (
    grpc.code === GRPC.deadlineExceeded ||
    grpc.code === GRPC.cancelled ||
    /no poller|deadline exceeded/.test(grpc.details)
  );
}

/** Turns whatever the Temporal client threw into a MusterError. */
export function toMusterError(error: unknown, client: Client): MusterError {
  if (error instanceof MusterError) return error;
  const causes = causesOf(error);
  const make = (code: ErrorCode, message: string, nextStep: string, cloud?: Diagnosis): MusterError =>
    new MusterError(code, message, nextStep, cloud && { cloud }, { cause: error });
  const { namespace } = client.options;
  const temporal = `Temporal at ${(client.connection as Partial<Connection>).options?.address ?? 'its address'}`;

  const failure = causes.find((cause) => cause instanceof ApplicationFailure);
  if (failure?.type === REFUSED) return make('Refused', failure.message, '');
  if (failure && isReason(failure.type)) {
    const cause = (failure.details?.[0] as Cause | undefined) ?? { reason: failure.type, message: failure.message };
    const diagnosis = diagnose(cause);
    return make('CloudError', `${cause.reason}: ${describeCause(cause)}`, diagnosis.remedy, diagnosis);
  }
  if (error instanceof WorkflowNotFoundError) {
    return make(
      'NotFound',
      `There is no ${error.workflowId} in namespace ${namespace}.`,
      'muster get lists what there is.',
    );
  }

  const grpc = causes.find(isGrpcServiceError);
  if (error instanceof NamespaceNotFoundError || grpc?.code === GRPC.notFound) {
    return make('TemporalError', `${temporal} has no namespace ${namespace}.`, 'Create it, or set TEMPORAL_NAMESPACE.');
  }
  if (grpc?.code === GRPC.unavailable && /shard status unknown/i.test(grpc.details)) {
    const nextStep = "Check that Temporal's database runs and has room on its disk, and look at Temporal's log.";
    return make(
      'TemporalUnavailable',
      `${temporal} runs, but cannot write to its database (${grpc.details}).`,
      nextStep,
    );
  }
  switch (grpc?.code) {
    case GRPC.unavailable:
    case GRPC.deadlineExceeded:
    case GRPC.cancelled: {
      const why = grpc.code === GRPC.unavailable ? describeConnectionError(grpc.details) : 'no answer in time';
      const nextStep = 'Start it with muster dev, or set TEMPORAL_ADDRESS (and the TLS settings) to where yours runs.';
      return make('TemporalUnavailable', `Cannot reach ${temporal}: ${why}.`, nextStep);
    }
    case GRPC.resourceExhausted:
      return make('TemporalUnavailable', `${temporal} is overloaded: ${grpc.details}`, 'Try again in a moment.');
    case GRPC.permissionDenied:
    case GRPC.unauthenticated:
      return make(
        'TemporalError',
        `${temporal} denied access: ${grpc.details}`,
        'Check TEMPORAL_API_KEY and TEMPORAL_NAMESPACE.',
      );
    case GRPC.invalidArgument:
      // Workers create the search attributes.
      if (!/search attribute/i.test(grpc.details)) break;
      return make('NoWorker', `No worker has run in namespace ${namespace} yet.`, START_WORKER);
  }
  const detail = grpc?.details ?? messageOf(causes.at(-1));
  return make(
    'TemporalError',
    `${temporal} answered with an error: ${detail}`,
    "Look at the worker's log and the Temporal UI.",
  );
}
