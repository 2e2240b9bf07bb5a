// Temporal's `patched()` can wrongly answer no in a live task: when a query loads a run while one of the run's tasks is
// due, the SDK runs that task as a replay. A server, pool or host would then act as the first release did, and might
// destroy something. query-guard.ts fails such a query, and this is a second guard. No query overtakes a run's first
// task, so one marker there vouches for all of a release's patches.
import { patched } from '@temporalio/workflow';

/** Runs share their modules, but each has its own globals. */
const run = globalThis as { beganInFormat2?: boolean };

/** Call this once, before the run's first wait. */
export function markFormat(): void {
  run.beganInFormat2 = patched('format-2');
}

/** Read it as true. It is false only while replaying a history of format 1. A later format needs a marker of its own. */
export function patchedInFormat2(id: string): boolean {
  return patched(id) || beganInFormat2();
}

/** For a change that can wait until a run of format 1 has continued as new. It adds no marker. */
export function beganInFormat2(): boolean {
  return run.beganInFormat2 === true;
}
