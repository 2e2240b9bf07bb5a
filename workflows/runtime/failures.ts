import { ActivityFailure, ApplicationFailure, TemporalFailure, TimeoutFailure } from '@temporalio/workflow';
import { diagnose, isReason, type Cause } from '../../model/reasons.js';
import type { Problem } from '../../model/status.js';

/** Ends the attempt, which is then counted, rolled back and followed by a backoff. */
export class AttemptFailed extends Error {
  constructor(override readonly cause: Cause) {
    super(cause.message);
  }
}

/** A failure that came in an activity's result. The second layer of retry treats it as if the activity had thrown. */
export class CallFailed extends Error {
  constructor(override readonly cause: Cause) {
    super(cause.message);
  }
}

/** Ends a pass because what is wanted has changed. The next pass starts from the top, with the state as it is. */
export class Interrupted extends Error {}

/** Why a call failed. Any other error is thrown on; if it is a bug, Temporal holds the workflow until that is fixed. */
export function causeOf(error: unknown): Cause {
  if (error instanceof CallFailed) return error.cause;
  if (!(error instanceof TemporalFailure)) throw error;
  const failure = error instanceof ActivityFailure ? error.cause : error;
  if (failure instanceof ApplicationFailure && isReason(failure.type) && failure.details?.[0]) {
    return failure.details[0] as Cause;
  }
  if (failure instanceof TimeoutFailure) return { reason: 'WorkerLost', message: 'The worker stopped answering.' };
  return { reason: 'WorkerLost', message: `The worker did not finish the step: ${failure?.message}` };
}

export function isoTime(ms: number): string {
  return new Date(ms).toISOString();
}

/** A problem with the same reason as the previous problem keeps its `since`. */
export function toProblem(cause: Cause, previous?: Problem): Problem {
  const since = previous?.reason === cause.reason ? previous.since : isoTime(Date.now());
  return { ...diagnose(cause), since };
}

export function logFields(ref: string, cause: Cause, count?: number, nextDelayMs?: number): Record<string, unknown> {
  const { reason, message, fault, requestId } = cause;
  return { ref, reason, count, nextDelayMs, problem: message, fault, requestId };
}
