// `patched()` alone can say no in a live task: a query that loads a run while one of its tasks is due has the SDK run
// that task as a replay. A server, pool or host would then act as the first release did, and might destroy. No query
// overtakes a run's first task, so a marker there vouches for all of a release's patches.
import { patched } from '@temporalio/workflow';

/** Module state belongs to one run. */
let beganInFormat2 = false;

/** Call it once, before the run's first wait. */
export function markFormat(): void {
  beganInFormat2 = patched('format-2');
}

/** For the patches of format 2 only. A later format needs a marker of its own. */
export function patchedInFormat2(id: string): boolean {
  return patched(id) || beganInFormat2;
}
