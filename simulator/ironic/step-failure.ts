import type { BaremetalNode } from './records.js';

/** What goes wrong in the conductor's work, after the API has answered. It ends up in the node's `last_error`. */
export class StepFailure extends Error {}

export function fail(message: string): never {
  throw new StepFailure(message);
}

/** Runs `work`, and gives the message of its failure, if any. */
export function failureOf(work: () => void): string | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    if (error instanceof StepFailure) return error.message;
    throw error;
  }
}

/** Runs `work`, and puts `prefix` before the message of its failure. */
export function failingAs(prefix: string, work: () => void): void {
  const failure = failureOf(work);
  if (failure) fail(`${prefix}: ${failure}`);
}

/** A node's `driver_info.lab_fail` names the operation that is to fail. */
export function failIfAsked({ driver_info }: BaremetalNode, operation: string): void {
  if (driver_info.lab_fail === operation) fail(`lab_fail=${operation}`);
}
