// A name that is between servers shows only by its stable parts. A restored pool may not know that name.
import type { Client } from '@temporalio/client';
import { memberRef } from '../../model/ref.js';
import type { PoolSlots, UnknownName } from '../../protocol/audit.js';
import type { Owner } from '../../protocol/stamp.js';
import { createdAtMsOf, readPart, resourceOf } from '../parts/inventory.js';
import { describeSlot, partsBySlot, type PartsOfSlot } from '../parts/slots.js';
import { describeRun } from '../temporal/runs.js';
import type { Listing } from './listing.js';

/** The next round finds the remaining names again. */
const MAX_NAMES = 50;

export type PoolOwner = Required<Pick<Owner, 'installation' | 'pool'>>;

export async function findUnknownNames(
  client: Client,
  listing: Listing,
  { installation, pool }: PoolOwner,
  { running, lost, leftovers = [], names }: PoolSlots,
): Promise<UnknownName[]> {
  if (!names) return [];
  const knownSlots = new Set([...running, ...lost, ...names.vacant]);
  const listedIds = new Set([...leftovers.map(({ id }) => id), ...names.leftPorts]);
  const unlisted = (await listing.stableParts()).filter(
    ({ id, stamp }) => stamp.installation === installation && stamp.pool === pool && !listedIds.has(id),
  );
  const suspects = partsBySlot(unlisted).filter(({ slot }) => !knownSlots.has(slot));

  // The lists may be older than the pool's answer, and the pool may have cleared a name in between.
  const confirmed = suspects.slice(0, MAX_NAMES).map(async ({ slot, parts }) => {
    if ((await describeRun(client, memberRef(pool, slot)))?.state === 'open') return [];
    const read = await Promise.all(parts.map((part) => readPart(listing.cloud, part)));
    const present = parts.filter((_, index) => read[index]?.stamp);
    return present.length > 0 ? [describeName({ slot, parts: present })] : [];
  });
  return (await Promise.all(confirmed)).flat();
}

function describeName(name: PartsOfSlot): UnknownName {
  return {
    ...describeSlot(name),
    madeAtMs: Math.max(...name.parts.map((part) => createdAtMsOf(resourceOf(part)) ?? 0)),
    hasDeletableData: name.parts.some(({ stamp }) => stamp.id && stamp.onDelete === 'delete'),
  };
}
