// Audit's look at a project.
import { log } from '@temporalio/activity';
import type { LateArrival } from '../../model/audit.js';
import { mayBeCopy, type Owned, type Pin, type ResourceKind } from '../../model/ownership.js';
import { parseRef, refOf } from '../../model/ref.js';
import type { Holdings } from '../../model/visibility.js';
import type { Cloud } from '../../openstack/index.js';
import type { Nudging } from '../audit.js';
import type { ActivityContext } from '../context.js';
import { Failure } from '../support/failures.js';
import { describeRun, type Run } from '../temporal/workflows.js';
import { troubleOf } from './health.js';
import { allServers, allStamped, ownedServer } from './inventory.js';
import { beginDelete } from './ownership.js';

export async function compareServers(
  context: ActivityContext,
  pin: Pin,
  runs: Run[],
  lateArrivals: LateArrival[],
): Promise<Nudging[]> {
  const cloud = await context.open(pin);
  const used = new Set([
    ...runs.flatMap(({ memo }) => Object.keys(memo.owns?.ids ?? {})),
    ...lateArrivals.map(({ kind }) => kind),
  ]);
  const otherKinds = (['volume', 'address'] satisfies ResourceKind[]).filter((kind) => used.has(kind));
  const [servers, parts] = await Promise.all([allServers(cloud), allStamped(cloud, otherKinds)]);

  const nudges = new Map<string, Nudging['nudge']>();
  const byId = new Map(servers.map((server) => [server.id, server]));
  for (const { ref, pool, memo } of runs) {
    const id = memo.owns?.ids.server;
    const owner = { installation: pin.installation, pool, server: parseRef(ref)?.name ?? '' };
    if (id && troubleOf(id, byId.get(id), owner)?.reason !== memo.owns?.health) nudges.set(ref, {});
  }

  const holdings = new Map(runs.map(({ ref, memo }) => [ref, memo.owns]));
  for (const owned of [...servers.flatMap((server) => ownedServer(server) ?? []), ...parts]) {
    const { kind, id, stamp, deleting } = owned;
    if (stamp.installation !== pin.installation || deleting || mayBeCopy(owned)) continue;
    const ref = refOf({ kind: 'Server', name: stamp.server });
    const ownId = holdings.get(ref)?.ids[kind];
    if (ownId === id) continue;
    if (holdings.get(ref)?.ids.server) nudges.set(ref, { strays: true });
    else if (lateArrivals.some((late) => late.attempt === stamp.attempt && late.kind === kind)) {
      await removeIfAbandoned(context, cloud, ref, owned);
    }
  }
  return [...nudges].map(([ref, nudge]) => ({ ref, nudge }));
}

/** The one thing that audit deletes itself: a create that was given up for lost, of an attempt that has been undone. */
async function removeIfAbandoned(context: ActivityContext, cloud: Cloud, ref: string, owned: Owned): Promise<void> {
  const run = await describeRun(context.client, ref);
  if (!run || !hasLetGo(run.state, run.memo.owns, owned)) return;
  log.info('Removing what a lost create made late', { ref, kind: owned.kind, id: owned.id });
  await beginDelete(cloud, { ...owned, owner: owned.stamp }).catch((error: unknown) => {
    // One that is locked is no outage, and must not keep the rest from being audited.
    if (!(error instanceof Failure && error.cause.reason === 'DeleteStuck')) throw error;
  });
}

/** A terminated run has undone nothing, and one that has yet to look around may be about to pick this up. */
function hasLetGo(state: Run['state'], owns: Holdings | undefined, { stamp }: Owned): boolean {
  return state !== 'terminated' && owns !== undefined && owns.attempt !== stamp.attempt;
}
