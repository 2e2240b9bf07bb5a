// Which slots are already taken, in the cloud and in Temporal, before a pool's workflow acts.
import { parseMemberName, parseRef, refOf } from '../../model/ref.js';
import type { Leftover } from '../../model/status.js';
import type { LeftoverId, TakenSlots } from '../../protocol/audit.js';
import type { LeaseClaim } from '../../protocol/lease.js';
import { NAME_USED_AGAIN, partAsLeftover, type SlotWithParts } from '../../protocol/parts.js';
import type { Pin } from '../../protocol/pin.js';
import { madeAfter, type StampedResource } from '../../protocol/stamp.js';
import { Listing } from '../audit/listing.js';
import type { ActivityContext } from '../context.js';
import { describeSlot, partsBySlot } from '../parts/slots.js';
import { claimsAmong } from '../pool/leases.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { attributeIs, listRuns, OPEN, TERMINATED, type Run } from '../temporal/runs.js';
import { discoverInCloud, findOwnParts, type DiscoveryRequest } from './find-stamped.js';
import { inputMayBeOutdated } from './outdated-input.js';
import { createsSettleAtMs, listEarlierRuns } from './terminated-runs.js';

export interface PoolDiscovery extends TakenSlots {
  pin: Pin;
  /** What was created after `deleteAskedAtMs`, with the stable parts of those names. These slots are left out of `stamped`. */
  newer?: Leftover[];
  /** The calling run was reset, or restored from before it had looked, so its input may be older than what was found. */
  reset?: boolean;
  /** The slots in which another owner has a cloud resource. */
  foreignSlots: number[];
  /** A few examples from those slots. */
  foreign: StampedResource[];
  /** The leases that wait for the pool or hold its members. */
  claims?: LeaseClaim[];
  /** The ids of those of the pool's leftovers that are gone. */
  gone?: string[];
  /** The slots with a stable part that is not among the leftovers. */
  withParts?: SlotWithParts[];
}

export async function discoverPool(
  context: ActivityContext,
  request: DiscoveryRequest & { leftovers?: LeftoverId[] },
): Promise<PoolDiscovery> {
  const { client } = context;
  const pool = request.name;
  // Waits until Temporal's index shows this run. By then the index shows the members of an earlier run too.
  if (!request.pin) await listEarlierRuns(client, refOf({ kind: 'Pool', name: pool }));
  // Open runs are listed first, so that a member that is terminated in between is in at least one list.
  const membersAndLeases = `((${attributeIs('pool', pool)} AND ${attributeIs('kind', 'Server')}) OR ${attributeIs('kind', 'Lease')})`;
  const listed = [await listRuns(client, membersAndLeases, OPEN), await listRuns(client, membersAndLeases, TERMINATED)];
  const [open = [], terminated = []] = listed.map((runs) => runs.filter(({ ref }) => parseRef(ref)?.kind === 'Server'));
  const { pin, own, foreign } = await discoverInCloud(context, 'Pool', request, () => terminated);

  const isInScope = ({ scope }: Run): boolean => scope === pin.scope;
  const elsewhere = open.find((run) => !isInScope(run));
  if (elsewhere && !request.pin) throw membersElsewhere(pool, elsewhere);

  const mayStillCreate = terminated.filter((run) => isInScope(run) && createsSettleAtMs(run) > activityNow());
  const stamped = [...own.map(({ stamp }) => stamp.server), ...mayStillCreate.map(nameOf)];
  const newer = madeAfter(own, request.deleteAskedAtMs);
  const spared = new Set<string | undefined>(newer.map(({ stamp }) => stamp.server));
  const listedIds = new Set(request.leftovers?.map(({ id }) => id));
  const parts = (await findOwnParts(context, 'Pool', request, { pin, own, foreign })).filter(
    ({ id }) => !listedIds.has(id),
  );
  const sparedParts = parts.filter(({ stamp }) => spared.has(stamp.server));
  const withParts = partsBySlot(parts.filter(({ stamp }) => !spared.has(stamp.server))).map(describeSlot);
  const [openNames, cutShort] = [new Set(open.map(nameOf)), new Set(terminated.map(({ memo }) => memo.owns?.attempt))];
  const unexplained = own.filter(({ stamp }) => !openNames.has(stamp.server) && !cutShort.has(stamp.attempt));
  return {
    pin,
    withParts: withParts.length > 0 ? withParts : undefined,
    open: slotsOf(open.filter(isInScope).map(nameOf)),
    stamped: slotsOf(stamped.filter((name) => !spared.has(name))),
    newer: [
      ...newer.map(({ kind, id, name }) => ({ kind, id, name, note: 'It was made after the delete was asked for.' })),
      ...sparedParts.map((part) => partAsLeftover(part.stamp.server, part, NAME_USED_AGAIN)),
    ],
    reset: await inputMayBeOutdated(client, unexplained),
    foreignSlots: slotsOf(foreign.map(({ stamp }) => stamp.server)),
    foreign: foreign.slice(0, 2),
    claims: request.deleteAskedAtMs ? undefined : await claimsAmong(context, pool, listed.flat()),
    gone: request.leftovers && (await new Listing(await context.open(pin)).findGone(request.leftovers)),
  };
}

function nameOf({ ref }: Run): string | undefined {
  return parseRef(ref)?.name;
}

function slotsOf(memberNames: (string | undefined)[]): number[] {
  return [...new Set(memberNames.flatMap((name) => parseMemberName(name ?? '')?.slot ?? []))];
}

function membersElsewhere(pool: string, { ref, memo }: Run): Failure {
  const message = `${ref} still runs in cloud ${memo.pin?.cloud}, which is another project. A pool's cloud never changes.`;
  const remedy = `Run muster delete pool/${pool}, which leaves those members alone, and apply it with that cloud.`;
  return new Failure('ScopeChanged', message, { remedy });
}
