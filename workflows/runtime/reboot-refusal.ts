import type { ApplicationFailure } from '@temporalio/workflow';
import { describeCause, diagnose } from '../../model/reasons.js';
import { refusal } from './check-spec.js';
import { causeOf } from './failures.js';

/** The answer to a reboot whose one try failed. `howToTell` is for when the request may have arrived. */
export function rebootRefusal(ref: string, error: unknown, howToTell: string): ApplicationFailure {
  const cause = causeOf(error);
  const mayBeSent = cause.reason === 'WorkerLost' || cause.reason === 'CloudUnavailable';
  const nextStep = mayBeSent ? `It may be rebooting all the same: ${howToTell}.` : diagnose(cause).remedy;
  return refusal(`The reboot of ${ref} failed. ${describeCause(cause)} ${nextStep}`);
}
