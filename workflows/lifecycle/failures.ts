import { ActivityFailure, ApplicationFailure, TemporalFailure, TimeoutFailure } from '@temporalio/workflow';
import { diagnose, isReason, type Cause } from '../../model/reasons.js';
import type { Problem } from '../../model/status.js';

/** Ends the attempt: it is undone and counted, and backs off. */
export class AttemptFailed extends Error {
  constructor(override readonly cause: Cause) {
    super(cause.message);
  }
}

/** Ends a wait because what is wanted has changed. The workflow starts again from the top, with its state as it is. */
export class Interrupted extends Error {}

/** Why an activity failed. Anything else is our own bug, and is thrown on: the workflow waits for a fix. */
export function causeOf(error: unknown): Cause {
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

/** A problem that goes on keeps its `since`. */
export function toProblem(cause: Cause, previous?: Problem): Problem {
  const since = previous?.reason === cause.reason ? previous.since : isoTime(Date.now());
  return { ...diagnose(cause), since };
}
