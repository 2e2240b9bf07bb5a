// The audit of pools. No signal tells a pool that a member was terminated or lost, or that the pool was restored.
import type { Client } from '@temporalio/client';
import { memberRef, parseMemberName, parseRef } from '../../model/ref.js';
import { slotsQuery, type Nudge, type TakenSlots } from '../../protocol/audit.js';
import type { StampedResource } from '../../protocol/stamp.js';
import { describeRun, type Run } from '../temporal/runs.js';
import type { AddressedNudge } from './findings.js';

const QUERY_TIMEOUT_MS = 5000;
/** The next round finds the remaining slots again. */
const MAX_DESCRIBED = 500;

/** Compares each pool's slots with the open workflows and the stamps, in both directions. */
export async function comparePools(
  client: Client,
  open: Run[],
  ownerless: StampedResource[],
): Promise<AddressedNudge[]> {
  const pools = open.filter(({ ref }) => parseRef(ref)?.kind === 'Pool');
  const nudges = pools.map(async ({ ref, pool = '' }) => {
    const members = open.filter((run) => run.pool === pool && run.ref !== ref).map((run) => parseRef(run.ref)?.name);
    const stamped = ownerless.filter(({ stamp }) => stamp.pool === pool).map(({ stamp }) => stamp.server);
    const nudge = await comparePool(client, ref, pool, { open: slotsOf(members), stamped: slotsOf(stamped) });
    return nudge ? [{ ref, nudge }] : [];
  });
  return (await Promise.all(nudges)).flat();
}

async function comparePool(client: Client, ref: string, pool: string, seen: TakenSlots): Promise<Nudge | undefined> {
  const ask = () => client.workflow.getHandle(ref).query(slotsQuery);
  // A pool that is too busy to answer is asked again in the next round.
  const poolSlots = await client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, ask).catch(() => undefined);
  if (!poolSlots) return undefined;
  const [known, listed] = [new Set([...poolSlots.running, ...poolSlots.lost]), new Set(seen.open)];

  // The lists are older than the pool's answer, so each difference is confirmed by describing the workflow.
  const describeAll = (slots: number[]) =>
    Promise.all(
      [...new Set(slots)].slice(0, MAX_DESCRIBED).map(async (slot) => {
        const run = await describeRun(client, memberRef(pool, slot));
        return { slot, open: run?.state === 'open', member: run?.pool === pool && run.phase !== 'Deleted' };
      }),
    );
  const unknown = await describeAll([...seen.open, ...seen.stamped].filter((slot) => !known.has(slot)));
  const found = {
    open: unknown.filter(({ open, member }) => open && member).map(({ slot }) => slot),
    stamped: unknown.filter(({ slot, open }) => !open && seen.stamped.includes(slot)).map(({ slot }) => slot),
  };
  if (found.open.length + found.stamped.length > 0) return { found };
  const unlisted = await describeAll(poolSlots.running.filter((slot) => !listed.has(slot)));
  return unlisted.every(({ open }) => open) ? undefined : {};
}

function slotsOf(names: (string | undefined)[]): number[] {
  return names.flatMap((name) => parseMemberName(name ?? '')?.slot ?? []);
}
