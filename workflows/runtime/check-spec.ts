import { ApplicationFailure } from '@temporalio/workflow';
import type { Spec } from '../../model/spec.js';
import { REFUSED } from '../../protocol/messages.js';
import { localThenRegular } from './activities.js';

/** Fails an update, or a workflow that was started with bad input. */
export function refusal(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, REFUSED);
}

/** Refuses input from which not even a status could be made. */
export function requireObject(spec: unknown): void {
  if (typeof spec !== 'object' || spec === null)
    throw refusal("The workflow's input must be a spec, as a JSON object.");
}

/** A spec may have been typed into the Temporal UI. Workflows carry no zod, so an activity checks it. */
export async function checkSpec(spec: unknown, kind: Spec['kind']): Promise<void> {
  const issues = await localThenRegular('Check the spec', (activities) => activities.checkSpec(spec, kind));
  if (issues.length > 0) throw refusal(`The spec is not valid. ${issues.join('; ')}`);
}
