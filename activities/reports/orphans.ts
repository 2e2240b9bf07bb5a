// For `muster orphans`: what has this installation's stamp but no open workflow, as after a termination.
import type { Orphan, OrphanReport } from '../../model/reports.js';
import type { Pin } from '../../protocol/pin.js';
import { DELETE_ORDER, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { describeState } from '../server/cloud-resource.js';
import { listStamped } from '../server/kinds.js';
import { deleteAndWait } from '../server/ownership.js';
import { activityNow } from '../support/clock.js';
import { findOrphanedHostPorts } from './orphaned-host-ports.js';
import { findOrphanedNodes } from './orphaned-nodes.js';
import { findOrphanedParts } from './orphaned-parts.js';
import { deleteOrphan, ownersOf, withoutOpenOwner } from './owners.js';

/** For all deletes together, and well within the time that a client waits for a report. */
const DELETE_WAIT_MS = 3 * 60_000;

const IMPORTED = 'Left alone, as it was imported, and may have volumes that Nova would delete with it.';

export async function findOrphans(context: ActivityContext, name: string, remove: boolean): Promise<OrphanReport> {
  const nodes = await findOrphanedNodes(context, name, remove);
  // A login without a project, such as to a standalone Ironic, can own nothing but nodes.
  if (!(await (await context.openByName(name)).scope()).projectId) return { cloud: name, orphans: nodes };
  const pin = await context.pinProject(name);
  const stamped = await listStamped(await context.open(pin), DELETE_ORDER);
  const ownerless = await withoutOpenOwner(context.client, pin, stamped);
  const untilMs = activityNow() + DELETE_WAIT_MS;
  const ofAttempts = remove
    ? await deleteAll(context, pin, ownerless, untilMs)
    : ownerless.map((each) => orphanOf(each));
  const { orphans: parts, kept } = await findOrphanedParts(context, pin, remove ? untilMs : undefined);
  const ports = [
    ...parts.filter((part) => part.kind === 'port'),
    ...(await findOrphanedHostPorts(context, await context.open(pin), remove)),
  ];
  return {
    cloud: name,
    orphans: [...nodes, ...ofAttempts, ...parts.filter((part) => part.kind !== 'port')],
    ...(ports.length > 0 && { ports }),
    ...(kept.length > 0 && { kept }),
  };
}

function orphanOf(resource: StampedResource, outcome?: Pick<Orphan, 'deleted' | 'note'>): Orphan {
  const { kind, id, name, stamp } = resource;
  const note = mayBeCopy(resource) ? `Left alone: its stamp is for ${stamp.server}, so it may be a copy.` : undefined;
  return { kind, id, name, owner: ownersOf(stamp)[0], deleted: false, note, ...outcome };
}

async function deleteAll(
  context: ActivityContext,
  pin: Pin,
  ownerless: StampedResource[],
  untilMs: number,
): Promise<Orphan[]> {
  const renamed = new Set(ownerless.filter(mayBeCopy).map(({ stamp }) => stamp.attempt));
  const remaining = new Set<string>();
  const orphans: Orphan[] = [];
  for (const kind of DELETE_ORDER) {
    const deletions = ownerless
      .filter((resource) => resource.kind === kind)
      .map(async (resource) => {
        const { attempt } = resource.stamp;
        if (mayBeCopy(resource)) return orphanOf(resource);
        if (resource.stamp.id) return orphanOf(resource, { deleted: false, note: IMPORTED });
        const note =
          kind !== 'server' && (renamed.has(attempt) || remaining.has(attempt))
            ? 'Left alone, as its server is still there.'
            : await deleteOne(context, pin, resource, untilMs);
        if (note && kind === 'server') remaining.add(attempt);
        return orphanOf(resource, { deleted: !note, note });
      });
    orphans.push(...(await Promise.all(deletions)));
  }
  return orphans;
}

/** Returns why the resource is not gone, if it is not. */
function deleteOne(
  context: ActivityContext,
  pin: Pin,
  resource: StampedResource,
  untilMs: number,
): Promise<string | undefined> {
  return deleteOrphan(context.client, ownersOf(resource.stamp), pin.scope, async () => {
    const outcome = await deleteAndWait(await context.open(pin), { ...resource, owner: resource.stamp }, untilMs);
    if (outcome === 'foreign') return 'Left alone, as its stamp changed meanwhile.';
    return outcome === 'gone' ? undefined : `It is still there (${describeState(outcome)}).`;
  });
}
