// Audit's look at a project. It compares the stamps with the open workflows both ways, and remembers nothing.
import { log } from '@temporalio/activity';
import { parseRef, refOf } from '../../model/ref.js';
import type { ResourceKind } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import type { LostCreate, Nudge } from '../../protocol/audit.js';
import type { ServerMemo } from '../../protocol/memo.js';
import type { Pin } from '../../protocol/pin.js';
import { isLiveServer, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import type { AddressedNudge } from './find-drift.js';
import type { ActivityContext } from '../context.js';
import { Failure } from '../support/failures.js';
import { describeRun, type Run } from '../temporal/runs.js';
import { diagnoseServer } from '../server/health.js';
import { listAllServers, listStamped, asStampedServer } from '../nova/list.js';
import { beginDelete } from '../server/ownership.js';

export interface Comparison {
  nudges: AddressedNudge[];
  /** What bears this installation's stamp, but whose server has no workflow in the list. */
  ownerless: StampedResource[];
}

/** `runs` are those that use this pin, and `open` the references of all in the scope. */
export async function compareServers(
  context: ActivityContext,
  pin: Pin,
  { runs, open, lateArrivals }: { runs: Run[]; open: ReadonlySet<string>; lateArrivals: LostCreate[] },
): Promise<Comparison> {
  const cloud = await context.open(pin);
  const used = new Set([
    ...runs.flatMap(({ memo }) => Object.keys(memo.owns?.ids ?? {})),
    ...lateArrivals.map(({ kind }) => kind),
  ]);
  const otherKinds = (['volume', 'address'] satisfies ResourceKind[]).filter((kind) => used.has(kind));
  const [servers, parts] = await Promise.all([listAllServers(cloud), listStamped(cloud, otherKinds)]);
  const stampedServers = servers.flatMap((server) => asStampedServer(server) ?? []);
  const attemptsWithServer = new Set(stampedServers.map(({ stamp }) => stamp.attempt));

  const nudges = new Map<string, Nudge>();
  const byId = new Map(servers.map((server) => [server.id, server]));
  for (const { ref, pool, memo } of runs) {
    const id = memo.owns?.ids.server;
    const owner = { installation: pin.installation, pool, server: parseRef(ref)?.name ?? '' };
    if (id && diagnoseServer(id, byId.get(id), owner)?.reason !== memo.owns?.health) nudges.set(ref, {});
    if (memo.owns?.reported?.some((attempt) => !attemptsWithServer.has(attempt))) nudges.set(ref, { strays: true });
  }

  const holdings = new Map(runs.map(({ ref, memo }) => [ref, memo.owns]));
  const ownerless: StampedResource[] = [];
  for (const owned of [...stampedServers, ...parts]) {
    const { kind, id, stamp, deleting } = owned;
    if (stamp.installation !== pin.installation || deleting || mayBeCopy(owned)) continue;
    const ref = refOf({ kind: 'Server', name: stamp.server });
    const owns = holdings.get(ref);
    if (owns?.ids[kind] === id) continue;
    const isLate = lateArrivals.some((late) => late.attempt === stamp.attempt && late.kind === kind);
    if (isLate && (await removeIfAbandoned(context, cloud, ref, owned))) continue;
    const nudge = owns && nudgeAbout(owned, owns);
    if (nudge) nudges.set(ref, nudge);
    // A volume or an address goes with its server, if it has one.
    if (!open.has(ref) && (kind === 'server' || !attemptsWithServer.has(stamp.attempt))) ownerless.push(owned);
  }
  return { nudges: [...nudges].map(([ref, nudge]) => ({ ref, nudge })), ownerless };
}

/** For something with the owner's stamp that the owner does not list as its own. */
function nudgeAbout(owned: StampedResource, owns: ServerMemo): Nudge | undefined {
  const { attempt } = owned.stamp;
  if (owns.ids.server) return owns.reported?.includes(attempt) ? undefined : { strays: true };
  // It may be waiting for the quota that this very server takes.
  return isLiveServer(owned) && attempt !== owns.attempt ? { attempt } : undefined;
}

/** The one thing that audit deletes itself: a create that was given up for lost, of an attempt that has been undone. */
async function removeIfAbandoned(
  context: ActivityContext,
  cloud: Cloud,
  ref: string,
  owned: StampedResource,
): Promise<boolean> {
  const run = await describeRun(context.client, ref);
  if (!run || !hasLetGo(run, owned)) return false;
  log.info('Removing what a lost create made late', { ref, kind: owned.kind, id: owned.id });
  await beginDelete(cloud, { ...owned, owner: owned.stamp }).catch((error: unknown) => {
    // One that is locked is no outage, and must not keep the rest from being audited.
    if (!(error instanceof Failure && error.cause.reason === 'DeleteStuck')) throw error;
  });
  return true;
}

/** A run that was terminated or reset has undone nothing, and one that has yet to look may be about to pick this up. */
function hasLetGo({ state, resetAtMs, memo: { owns } }: Run, { stamp }: StampedResource): boolean {
  return state !== 'terminated' && !resetAtMs && owns !== undefined && owns.attempt !== stamp.attempt;
}
