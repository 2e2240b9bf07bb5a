// Whether a stamped cloud resource or node still has a workflow that owns it.
import type { Client } from '@temporalio/client';
import { describeCause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { Pin } from '../../protocol/pin.js';
import type { Owner } from '../../protocol/stamp.js';
import { classify } from '../support/failures.js';
import { describeRun } from '../temporal/runs.js';

/** The workflows that may own what is stamped for `ref`. The first is the one whose spec would pick the resource up. */
export function ownerRefs(ref: string, pool: string | undefined): [string, ...string[]] {
  return pool ? [refOf({ kind: 'Pool', name: pool }), ref] : [ref];
}

export function ownersOf({ server, pool }: Owner): [string, ...string[]] {
  return ownerRefs(refOf({ kind: 'Server', name: server }), pool);
}

/** Those with this installation's stamp that no open workflow owns. */
export async function withoutOpenOwner<T extends { stamp: Owner }>(
  client: Client,
  pin: Pin,
  stamped: T[],
): Promise<T[]> {
  const ours = stamped.filter(({ stamp }) => stamp.installation === pin.installation);
  // With the cache, one describe of a pool answers for its thousands of members.
  const search = { scope: pin.scope, cache: new Map<string, Promise<boolean>>() };
  const hasOwner = await Promise.all(ours.map(({ stamp }) => hasOpenOwner(client, ownersOf(stamp), search)));
  return ours.filter((_, index) => !hasOwner[index]);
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

/** Why `orphans --delete` must leave what these workflows owned. A terminated run keeps its memo while Temporal keeps the run. */
export async function objectToDelete(client: Client, refs: string[], scope?: string): Promise<string | undefined> {
  if (await hasOpenOwner(client, refs, { scope })) return 'Left alone, as its spec was applied again meanwhile.';
  const runs = await Promise.all(refs.map((ref) => describeRun(client, ref)));
  const guard = runs.find((run) => run?.state === 'terminated' && run.memo.listing?.protected);
  return guard && `Left alone, as ${guard.ref} was protected. Apply its spec without protect, then delete that.`;
}

/**
 * Runs `remove` unless one of these workflows objects, and gives why the orphan is not gone, if it is not. Never throws,
 * so that one failure does not stop the other deletes.
 */
export async function deleteOrphan(
  client: Client,
  refs: string[],
  scope: string | undefined,
  remove: () => Promise<string | undefined>,
): Promise<string | undefined> {
  try {
    return (await objectToDelete(client, refs, scope)) ?? (await remove());
  } catch (error) {
    return describeCause(classify(error));
  }
}
