// Whether a stamped cloud resource or node still has a workflow that owns it.
import type { Client } from '@temporalio/client';
import { refOf } from '../../model/ref.js';
import { describeRun } from '../temporal/runs.js';

/** The workflows that may own what is stamped for `ref`. The first is the one whose spec would pick the resource up. */
export function ownerRefs(ref: string, pool: string | undefined): [string, ...string[]] {
  return pool ? [refOf({ kind: 'Pool', name: pool }), ref] : [ref];
}

interface OwnerSearch {
  /** A workflow that is pinned to another scope is then no owner. A workflow that has no pin yet may be. */
  scope?: string;
  /** Earlier answers by reference, to share between calls. */
  cache?: Map<string, Promise<boolean>>;
}

export async function hasOpenOwner(
  client: Client,
  refs: string[],
  { scope, cache }: OwnerSearch = {},
): Promise<boolean> {
  const isOwner = async (ref: string): Promise<boolean> => {
    const run = await describeRun(client, ref);
    return run?.state === 'open' && (scope === undefined || (run.scope ?? scope) === scope);
  };
  for (const ref of refs) {
    const answer = cache?.get(ref) ?? isOwner(ref);
    cache?.set(ref, answer);
    if (await answer) return true;
  }
  return false;
}
