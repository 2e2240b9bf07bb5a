import { leaseRef } from '../../model/ref.js';
import type { Status } from '../../model/status.js';
import { resourceKindsOf, type ResourceKind } from '../../model/template.js';
import type { Memo } from '../../protocol/memo.js';
import type { ServerContext } from './state.js';

/** What a server adds to the status and the memo that every resource has. */
export function describeServer({ data, spec, intent }: ServerContext): { status: Partial<Status>; memo?: Memo } {
  const { attempt, member, discovered, unhealthy, namesakes, holder } = data;
  const status = {
    pool: member?.pool,
    lease: holder && !intent.ending ? leaseRef(holder.name) : undefined,
    serverId: attempt?.created.server?.id,
    addresses: attempt?.addresses,
    volumeId: attempt?.created.volume?.id,
    nodeUuid: attempt?.nodeUuid,
  };
  if (!discovered) return { status };
  // The audit checks each id that it is given, so it gets none while cloud resources are being made or deleted.
  const isStable = attempt?.protected && !attempt.needsRollback && intent.ending !== 'delete';
  const kinds = new Set([...resourceKindsOf(spec.server), ...(Object.keys(attempt?.created ?? {}) as ResourceKind[])]);
  const ids = Object.fromEntries([...kinds].map((kind) => [kind, (isStable && attempt.created[kind]?.id) || null]));
  const reported = namesakes?.map((namesake) => namesake.attempt);
  return { status, memo: { owns: { attempt: attempt?.id, ids, health: unhealthy?.cause.reason, reported } } };
}
