// Finds the cloud resources that are stamped with a server's or a pool's name, and tells whose they are.
import { parseMemberName } from '../../model/ref.js';
import type { ResourceKind } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, mayBeCopy, type Stamp, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { listStableParts, type StampedPart } from '../parts/inventory.js';
import { listStamped, OPTIONAL_KINDS } from '../server/kinds.js';
import type { Run } from '../temporal/runs.js';

export interface DiscoveryRequest {
  cloud: string;
  pin?: Pin;
  /** The name of the server or the pool. */
  name: string;
  /** The pool that the server is a member of. */
  pool?: string;
  kinds: ResourceKind[];
  /** The fingerprint of the server's present template. */
  template?: string;
  /** When the pool's delete was asked for. That delete must not remove a server that was created later. */
  deleteAskedAtMs?: number;
  /** The name has, or may have, stable parts. */
  hasParts?: boolean;
}

export interface ByOwner {
  own: StampedResource[];
  /** Stamped with the same name by another installation or for another owner, and not being deleted. */
  foreign: StampedResource[];
}

interface Named {
  kind: 'Server' | 'Pool';
  name: string;
}

/** What is stamped with the name of this server or of any slot of this pool, by any installation. */
async function listStampedWithName(
  cloud: Cloud,
  { kind, name }: Named,
  kinds: readonly ResourceKind[],
): Promise<StampedResource[]> {
  const nameIn = ({ server }: Stamp): string | undefined => (kind === 'Pool' ? parseMemberName(server)?.pool : server);
  return (await listStamped(cloud, kinds)).filter(({ stamp }) => nameIn(stamp) === name);
}

/** Splits what `listStampedWithName` found. `pool` is undefined for a standalone server. */
function splitByOwner(found: StampedResource[], { installation }: Pin, pool: string | undefined): ByOwner {
  const isOwn = ({ stamp }: StampedResource): boolean =>
    isSameOwner(stamp, { installation, pool, server: stamp.server });
  return { own: found.filter(isOwn), foreign: found.filter((resource) => !isOwn(resource) && !resource.deleting) };
}

/**
 * What a server or pool finds in the cloud before it first acts, and so what `muster plan` expects it to find.
 * Pins the project, if the request has no pin yet. `earlierRuns` is called only if a server may be a copy.
 */
export async function discoverInCloud(
  context: ActivityContext,
  kind: Named['kind'],
  request: DiscoveryRequest,
  earlierRuns: () => Run[] | Promise<Run[]>,
): Promise<ByOwner & { pin: Pin }> {
  const { name, kinds } = request;
  const pin = request.pin ?? (await context.pinProject(request.cloud));
  const cloud = await context.open(pin);
  const found = await listStampedWithName(cloud, { kind, name }, kinds);
  // A server that was built from an earlier spec may have a volume or a floating IP that the present spec lacks.
  const otherKinds = OPTIONAL_KINDS.filter((other) => !kinds.includes(other));
  if (found.length > 0) found.push(...(await listStampedWithName(cloud, { kind, name }, otherKinds)));
  const proven = found.some(mayBeCopy) ? withoutCopies(found, await earlierRuns()) : found;
  return { pin, ...splitByOwner(proven, pin, kind === 'Pool' ? name : request.pool) };
}

/**
 * A server whose name differs from its stamp may be a copy, and counts only if an earlier run knew its id.
 * A server that is left out takes its attempt's volume and floating IP with it, unless another server proves them.
 */
function withoutCopies(found: StampedResource[], earlierRuns: Run[]): StampedResource[] {
  const knownIds = new Set(earlierRuns.map(({ memo }) => memo.owns?.ids.server));
  const isDoubted = (resource: StampedResource): boolean => mayBeCopy(resource) && !knownIds.has(resource.id);
  const attemptsOf = (some: StampedResource[]): Set<string> => new Set(some.map(({ stamp }) => stamp.attempt));
  const doubted = attemptsOf(found.filter(isDoubted));
  const proven = attemptsOf(found.filter((resource) => resource.kind === 'server' && !isDoubted(resource)));
  return found.filter(
    (resource) => !isDoubted(resource) && (proven.has(resource.stamp.attempt) || !doubted.has(resource.stamp.attempt)),
  );
}

/** The stable parts of this server, or of any slot of this pool. One that was built from an earlier spec may have some. */
export async function findOwnParts(
  context: ActivityContext,
  kind: Named['kind'],
  { name, pool, hasParts }: DiscoveryRequest,
  { pin, own }: ByOwner & { pin: Pin },
): Promise<StampedPart[]> {
  if (!hasParts && own.length === 0) return [];
  return (await listStableParts(await context.open(pin))).filter(({ stamp }) => {
    const owner = kind === 'Pool' ? { pool: name, server: stamp.server } : { pool, server: name };
    return isSameOwner(stamp, { ...owner, installation: pin.installation });
  });
}
