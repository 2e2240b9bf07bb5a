import { describeEnd } from '../model/lease.js';
import type { Diagnosis } from '../model/reasons.js';
import type { AnyStatus, LeaseStatus, Status } from '../model/status.js';

export type ErrorCode =
  // The request was wrong.
  | 'InvalidSpec'
  | 'InvalidArgument'
  | 'Refused'
  // The resource is not as asked.
  | 'NotFound'
  | 'Terminated'
  | 'Deleted'
  | 'Blocked'
  | 'Failed'
  | 'Paused'
  // There was no answer.
  | 'Timeout'
  | 'Aborted'
  | 'NoWorker'
  | 'TemporalUnavailable'
  | 'TemporalError'
  | 'CloudError';

/** One mistake in a spec. The message never quotes a value, which may be a secret. */
export interface SpecProblem {
  /** For a spec that was given as an object, its reference or its place in the list. */
  file: string;
  line?: number;
  path: (string | number)[];
  message: string;
}

export interface Applied {
  ref: string;
  outcome: 'created' | 'updated' | 'unchanged';
}

export interface ErrorDetails {
  /** With InvalidSpec. */
  problems?: SpecProblem[];
  /** The last status that a wait saw. */
  status?: Status;
  /** The same for a lease. */
  lease?: LeaseStatus;
  /** The specs that were applied, although another spec failed. */
  applied?: Applied[];
  /** With CloudError. */
  cloud?: Diagnosis;
}

/** Every failure that the SDK expects. Decide by `code`: the wording may change. */
export class MusterError extends Error {
  override readonly name = 'MusterError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    /** What to do about the failure. Empty where the message already says so. */
    readonly nextStep: string,
    readonly details: ErrorDetails = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is MusterError {
  return error instanceof MusterError && codes.includes(error.code);
}

export function detailsOf(status: AnyStatus | undefined): ErrorDetails {
  return status?.kind === 'Lease' ? { lease: status } : { status };
}

/** Why a lease that has ended is of no more use. */
export function leaseEndedError(lease: LeaseStatus): MusterError {
  if (lease.ended === 'refused')
    return new MusterError('Refused', describeEnd(lease), lease.problem?.remedy ?? '', { lease });
  const nextStep = 'It has no machines any more, and nothing revives it. Ask for a new lease.';
  return new MusterError('Deleted', describeEnd(lease), nextStep, { lease });
}
