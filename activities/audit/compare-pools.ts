// The audit of pools. No signal tells a pool that a member or a lease was terminated or lost, or that the pool was restored.
import type { Client } from '@temporalio/client';
import type { QueryDefinition } from '@temporalio/common';
import { leaseRef, memberRef, parseMemberName, parseRef } from '../../model/ref.js';
import { slotsQuery, type Nudge, type PoolSlots, type TakenSlots } from '../../protocol/audit.js';
import { ledgerQuery } from '../../protocol/ledger.js';
import type { StampedResource } from '../../protocol/stamp.js';
import { ledgerId } from '../../protocol/workflows.js';
import { describeRun, type Run } from '../temporal/runs.js';
import { findUnknownNames, type PoolOwner } from './compare-names.js';
import type { AddressedNudge } from './findings.js';
import type { Listing } from './listing.js';

const QUERY_TIMEOUT_MS = 5000;
/** The next round finds the remaining slots again. */
const MAX_DESCRIBED = 500;

/** Compares each pool's slots with the open workflows and the stamps, in both directions. `listings` are by the cloud's name. */
export async function comparePools(
  client: Client,
  scope: string,
  open: Run[],
  { ownerless, listings }: { ownerless: StampedResource[]; listings: ReadonlyMap<string, Listing> },
): Promise<AddressedNudge[]> {
  const pools = open.filter(({ ref }) => parseRef(ref)?.kind === 'Pool');
  const openLeases = new Set(open.map(({ memo }) => memo.lease?.uid));
  let quotaWanted = await quotaWantedByLeases(client, scope, open);
  const nudges = pools.map(async ({ ref, pool = '', memo }) => {
    // A pool that is too busy to answer is asked again in the next round.
    const believed = await ask(client, ref, slotsQuery);
    if (!believed) return [];
    const spare = Math.min(quotaWanted, believed.spare ?? 0);
    quotaWanted -= spare;

    const members = open
      .filter((run) => run.pool === pool && !run.memo.lease && run.ref !== ref)
      .map((run) => parseRef(run.ref)?.name);
    const stamped = ownerless.filter(({ stamp }) => stamp.pool === pool).map(({ stamp }) => stamp.server);
    const aboutSlots = await compareSlots(client, pool, believed, {
      open: slotsOf(members),
      stamped: slotsOf(stamped),
    });
    const leases = await findClosedLeases(client, believed, openLeases);
    const listing = listings.get(memo.pin?.cloud ?? '');
    const nudge = {
      ...aboutSlots,
      ...(leases.length > 0 && { leases }),
      ...(spare > 0 && { quotaWanted: spare }),
      ...(listing && memo.pin && (await compareWithCloud(client, listing, { ...memo.pin, pool }, believed))),
    };
    return aboutSlots || Object.keys(nudge).length > 0 ? [{ ref, nudge }] : [];
  });
  return (await Promise.all(nudges)).flat();
}

/** What cannot be read now is left to the next round, so that Glance's outage hides no lost member. */
async function compareWithCloud(
  client: Client,
  listing: Listing,
  owner: PoolOwner,
  believed: PoolSlots,
): Promise<Nudge> {
  const { image, leftovers = [] } = believed;
  const now = image && image.name !== image.id ? await listing.imageId(image.name).catch(() => undefined) : undefined;
  const gone = await listing.findGone(leftovers).catch(() => []);
  const names = await findUnknownNames(client, listing, owner, believed).catch(() => []);
  return {
    ...(image && now && now !== image.id && { image: { ...image, now } }),
    ...(gone.length > 0 && { gone }),
    ...(names.length > 0 && { names }),
  };
}

/** How many machines leases lack the quota for. Pools give up idle members for those. */
async function quotaWantedByLeases(client: Client, scope: string, open: Run[]): Promise<number> {
  if (!open.some(({ memo: { hold }, phase }) => hold?.need === 'lease' && phase === 'Waiting')) return 0;
  return (await ask(client, ledgerId(scope), ledgerQuery))?.wantedByLeases ?? 0;
}

async function findClosedLeases(client: Client, { leases = [] }: PoolSlots, listed: Set<unknown>): Promise<string[]> {
  const unlisted = leases.filter(({ uid }) => !listed.has(uid)).slice(0, MAX_DESCRIBED);
  const closed = unlisted.map(async ({ name, uid }) => {
    const run = await describeRun(client, leaseRef(name));
    return run?.state === 'open' && run.memo.lease?.uid === uid ? [] : [uid];
  });
  return (await Promise.all(closed)).flat();
}

function ask<T>(client: Client, workflowId: string, query: QueryDefinition<T>): Promise<T | undefined> {
  const answer = (): Promise<T> => client.workflow.getHandle(workflowId).query(query);
  return client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, answer).catch(() => undefined);
}

async function compareSlots(
  client: Client,
  pool: string,
  poolSlots: PoolSlots,
  seen: TakenSlots,
): Promise<Nudge | undefined> {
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
