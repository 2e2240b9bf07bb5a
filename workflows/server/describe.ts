import { leaseRef } from '../../model/ref.js';
import { resourceKindsOf, type ResourceKind } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Registered } from '../../protocol/memo.js';
import { imageKey, sightingKey } from '../../protocol/sighting.js';
import { isoTime } from '../runtime/failures.js';
import type { Description } from '../runtime/resource.js';
import { keptUntilMsOf } from './failed-server.js';
import { shownAddresses } from './inspection.js';
import { addressPartOf } from './parts/survey.js';
import { watchedRegistrations } from './registries/health.js';
import type { Attempt, ServerContext } from './state.js';

/** What a server adds to the status and the memo that every resource has. */
export function describeServer(server: ServerContext): Description {
  const { data, spec, intent } = server;
  const { attempt, member, discovered, unhealthy, namesakes, holder, parts, warnings } = data;
  const isGone = unhealthy?.cause.reason === 'ServerGone';
  const drift = isGone || attempt?.needsRollback ? undefined : attempt?.drift;
  const [createdAtMs, keptUntilMs] = [
    attempt?.foundCreatedAtMs ?? attempt?.created.server?.createdAtMs,
    keptUntilMsOf(server),
  ];
  const status = {
    createdAt: createdAtMs === undefined ? undefined : isoTime(createdAtMs),
    pool: member?.pool,
    lease: holder && !intent.ending ? leaseRef(holder.name) : undefined,
    serverId: attempt?.created.server?.id,
    addresses: shownAddresses(data),
    volumeId: isGone || drift?.some(({ key }) => key === 'bootVolume') ? undefined : attempt?.created.volume?.id,
    parts: parts?.matched?.length
      ? parts.matched.map(({ kind, id, name, named }) => ({ kind, id, name, named }))
      : undefined,
    // The spec says nothing of a server that was built from another.
    image: attempt && (attempt.template === templateFingerprint(spec.server) ? spec.server.image : attempt.imageId),
    flavor: attempt?.flavor,
    zone: attempt?.zone,
    keptUntil: keptUntilMs === undefined ? undefined : isoTime(keptUntilMs),
    warnings,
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
  const watched = isStable ? watchedOf(server, attempt) : undefined;
  const health = unhealthy?.cause.reason;
  const ofParts =
    isStable && parts ? { ids: parts.known.map(({ id }) => id), addressId: addressPartOf(data)?.id } : undefined;
  // A granted hold tells as much already, which saves a write of the memo for each part.
  const partsMadeByMs = (!server.reservation.hold?.granted && data.partsMadeByMs) || undefined;
  const build = member &&
    attempt && { template: attempt.template, image: attempt.imageId && imageKey(attempt.imageId) };
  return {
    status,
    build,
    memo: {
      owns: {
        attempt: attempt?.id,
        ids,
        health,
        seen,
        reported,
        watched,
        parts: ofParts,
        partsMadeByMs,
      },
    },
  };
}

function watchedOf(server: ServerContext, attempt: Attempt): Registered[] | undefined {
  const watched = watchedRegistrations(server, attempt);
  return watched.length > 0
    ? watched.map(({ registry, options, receipt }) => ({ registry, options, receipt }))
    : undefined;
}

function seenOf({ digest, addresses = [], lostAddress }: Attempt): string | undefined {
  return digest && sightingKey({ digest, addresses, addressLoss: lostAddress?.loss });
}
