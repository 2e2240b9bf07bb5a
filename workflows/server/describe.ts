import { leaseRef } from '../../model/ref.js';
import type { Status } from '../../model/status.js';
import { resourceKindsOf, type ResourceKind } from '../../model/template.js';
import type { Memo } from '../../protocol/memo.js';
import { sightingKey } from '../../protocol/sighting.js';
import { shownAddresses } from './inspection.js';
import type { Attempt, ServerContext } from './state.js';

/** What a server adds to the status and the memo that every resource has. */
export function describeServer({ data, spec, intent }: ServerContext): { status: Partial<Status>; memo?: Memo } {
  const { attempt, member, discovered, unhealthy, namesakes, holder } = data;
  const isGone = unhealthy?.cause.reason === 'ServerGone';
  const drift = isGone || attempt?.needsRollback ? undefined : attempt?.drift;
  const status = {
    pool: member?.pool,
    lease: holder && !intent.ending ? leaseRef(holder.name) : undefined,
    serverId: attempt?.created.server?.id,
    addresses: shownAddresses(data),
    volumeId: isGone || drift?.some(({ key }) => key === 'bootVolume') ? undefined : attempt?.created.volume?.id,
    drift,
    nodeUuid: attempt?.nodeUuid,
  };
  if (!discovered) return { status };
  // The audit checks each id that it is given, so it gets none while cloud resources are being made or deleted.
  const isStable = attempt?.protected && !attempt.needsRollback && intent.ending !== 'delete';
  const kinds = new Set([...resourceKindsOf(spec.server), ...(Object.keys(attempt?.created ?? {}) as ResourceKind[])]);
  const ids = Object.fromEntries([...kinds].map((kind) => [kind, (isStable && attempt.created[kind]?.id) || null]));
  const reported = namesakes?.map((namesake) => namesake.attempt);
  const seen = isStable ? seenOf(attempt) : undefined;
  return { status, memo: { owns: { attempt: attempt?.id, ids, health: unhealthy?.cause.reason, seen, reported } } };
}

function seenOf({ digest, addresses = [], lostAddress }: Attempt): string | undefined {
  return digest && sightingKey({ digest, addresses, addressLoss: lostAddress?.loss });
}
