// One round of the audit: compares a scope's cloud with its open workflows, and says which workflows to nudge.
import type { Cause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import { isQuiet, type LostCreate } from '../../protocol/audit.js';
import type { Pin } from '../../protocol/pin.js';
import type { StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { isIronicScope } from '../host/pin.js';
import { activityNow } from '../support/clock.js';
import { classify, NoNews } from '../support/failures.js';
import { attributeIs, listRuns, OPEN, type Run } from '../temporal/runs.js';
import { compareHolders } from './compare-holders.js';
import { compareNodes } from './compare-nodes.js';
import { comparePools } from './compare-pools.js';
import { compareServers } from './compare-servers.js';
import { fromRandomStart, type AddressedNudge, type Findings } from './findings.js';
import { Listing } from './listing.js';

/** Temporal allows 2,000 signals in flight. The next round finds the remaining nudges again. */
const MAX_NUDGES = 500;

export interface DriftRequest {
  scope: string;
  /** The lost creates that the audit is watching for. */
  lateArrivals: LostCreate[];
  /** Only workers of the first release read this. */
  terminatedSinceMs?: number;
  /** The call is a polling activity: Temporal repeats it at each interval until a round has something to report. */
  untilNews?: boolean;
}

export async function findDrift(context: ActivityContext, request: DriftRequest): Promise<Findings> {
  const findings = await compareScope(context, request);
  if (!request.untilNews || !isQuiet(findings)) return findings;
  const checkedAt = new Date(activityNow()).toISOString();
  throw new NoNews(findings.intervalMs, `All ${findings.watching} workflows matched the cloud at ${checkedAt}.`);
}

async function compareScope(context: ActivityContext, request: DriftRequest): Promise<Findings> {
  const { client } = context;
  const { scope, lateArrivals: lostCreates } = request;
  const open = await listRuns(client, attributeIs('scope', scope), OPEN);
  const refs = new Set(open.map(({ ref }) => ref));
  const [nudges, ownerless, unread]: [AddressedNudge[], StampedResource[], string[]] = [[], [], []];
  const listings = new Map<string, Listing>();
  let problem: Cause | undefined;
  // Each clouds.yaml entry is read separately, as one entry can be broken while another works.
  const pins = [...open.flatMap(({ memo }) => memo.pin ?? []), ...lostCreates.map(({ pin }) => pin)];
  const keyOf = (pin: Pin | undefined): string => `${pin?.cloud} ${pin?.projectId}`;
  for (const [key, pin] of new Map(pins.map((pin) => [keyOf(pin), pin]))) {
    const runs = open.filter(({ memo }) => keyOf(memo.pin) === key);
    try {
      const lost = lostCreates.filter((lostCreate) => keyOf(lostCreate.pin) === key);
      if (isIronicScope(scope)) {
        nudges.push(...(await compareNodes(context, pin, runs)));
        continue;
      }
      const listing = new Listing(await context.open(pin));
      const found = await compareServers(context, pin, { listing, runs, open: refs, lostCreates: lost });
      listings.set(pin.cloud, listing);
      nudges.push(...found.nudges);
      ownerless.push(...found.ownerless);
    } catch (error) {
      const { reason } = (problem = classify(error));
      unread.push(pin.cloud);
      const unaware = runs.filter((run) => isIdleOwner(run) && run.reason !== reason);
      nudges.push(...unaware.map(({ ref }) => ({ ref, nudge: { unreachable: true } })));
    }
  }
  // A paused workflow does not read the cloud, so it would get the same nudge in every round.
  const paused = new Set(open.filter((run) => run.paused).map(({ ref }) => ref));
  const heeded = nudges.filter(({ ref }) => !paused.has(ref));
  return {
    watching: open.length,
    nudges: [
      ...(await comparePools(client, scope, open, { ownerless, listings })),
      ...(await compareHolders(client, open)),
      // Workflows whose nudges change nothing must not crowd out the rest.
      ...fromRandomStart(heeded).slice(0, MAX_NUDGES),
    ],
    problem,
    unread,
    intervalMs: context.options.auditIntervalMs,
  };
}

/** Who is told of an outage. A busy workflow meets the outage itself, and a pool reports it for its members. */
function isIdleOwner({ ref, pool, phase }: Run): boolean {
  return (
    (phase === 'Ready' || phase === 'Degraded') && (pool === undefined || ref === refOf({ kind: 'Pool', name: pool }))
  );
}
