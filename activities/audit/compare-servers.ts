// The audit of a project: compares the stamps with the open workflows in both directions, and remembers nothing.
import { log } from '@temporalio/activity';
import { parseRef, refOf } from '../../model/ref.js';
import type { Cloud, Port, Server } from '../../openstack/index.js';
import type { LostCreate, Nudge } from '../../protocol/audit.js';
import type { ServerMemo } from '../../protocol/memo.js';
import type { Pin } from '../../protocol/pin.js';
import { sightingKey } from '../../protocol/sighting.js';
import { isLiveServer, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { asStampedServer } from '../nova/list.js';
import { stablePartsAmong, type Inventory } from '../parts/inventory.js';
import { diagnoseServer } from '../server/health.js';
import { beginDelete } from '../server/ownership.js';
import { indexByServer, showsFloatingIp, sightingOf } from '../server/sighting.js';
import { asStampedVolume } from '../server/steps/boot-volume.js';
import { asStampedFloatingIp } from '../server/steps/floating-ip.js';
import { Failure } from '../support/failures.js';
import { describeRun, type Run } from '../temporal/runs.js';
import type { AddressedNudge } from './findings.js';
import type { Listing } from './listing.js';
import { compareRegistryHealth } from './registry-health.js';

export interface Comparison {
  nudges: AddressedNudge[];
  /** The cloud resources with this installation's stamp whose server has no workflow among the open ones. */
  ownerless: StampedResource[];
}

/** `runs` are the open workflows that use this pin. `open` has the references of all open workflows in the scope. */
export async function compareServers(
  context: ActivityContext,
  pin: Pin,
  {
    listing,
    runs,
    open,
    lostCreates,
  }: { listing: Listing; runs: Run[]; open: ReadonlySet<string>; lostCreates: LostCreate[] },
): Promise<Comparison> {
  const { cloud } = listing;
  const usedKinds = new Set([
    ...runs.flatMap(({ memo }) => Object.keys(memo.owns?.ids ?? {})),
    ...lostCreates.map(({ kind }) => kind),
  ]);
  const servers = await listing.servers();
  const byId = new Map(servers.map((server) => [server.id, server]));
  const ours = runs.flatMap(({ memo }) => byId.get(memo.owns?.ids.server ?? '') ?? []);
  const hasParts = runs.some(({ memo }) => memo.owns?.parts);
  const [volumes, floatingIps, ports] = await Promise.all([
    hasParts || usedKinds.has('volume') ? listing.volumes() : [],
    hasParts || usedKinds.has('address') || ours.some(showsFloatingIp) ? listing.floatingIps() : [],
    hasParts ? listing.ports() : [],
  ]);
  const volumesAndIps = [...volumes.map(asStampedVolume), ...floatingIps.map(asStampedFloatingIp)].flatMap(
    (it) => it ?? [],
  );
  const sightingKeyOf = sightingsAmong({ volumes, ports, addresses: floatingIps });
  const stampedServers = servers.flatMap((server) => asStampedServer(server) ?? []);
  const attemptsWithServer = new Set(stampedServers.map(({ stamp }) => stamp.attempt));

  const nudges = new Map<string, Nudge>();
  const running: { run: Run; server: Server }[] = [];
  for (const run of runs) {
    const { ref, pool, memo } = run;
    const id = memo.owns?.ids.server;
    const owner = { installation: pin.installation, pool, server: parseRef(ref)?.name ?? '' };
    const server = byId.get(id ?? '');
    const health = id ? diagnoseServer(id, server, owner)?.reason : undefined;
    if (server && !health && memo.owns?.watched) running.push({ run, server });
    else if (id && health !== memo.owns?.health) nudges.set(ref, {});
    if (server && memo.owns && health !== 'ForeignOwner' && sightingKeyOf(server, memo.owns) !== memo.owns.seen)
      nudges.set(ref, {});
    if (memo.owns?.reported?.some((attempt) => !attemptsWithServer.has(attempt))) nudges.set(ref, { strays: true });
  }
  for (const ref of await compareRegistryHealth(context, pin, running)) nudges.set(ref, nudges.get(ref) ?? {});

  const memos = new Map(runs.map(({ ref, memo }) => [ref, memo.owns]));
  for (const { id, stamp } of stablePartsAmong({ volumes, ports, addresses: floatingIps })) {
    const ref = refOf({ kind: 'Server', name: stamp.server });
    const known = stamp.installation === pin.installation ? memos.get(ref)?.parts?.ids : undefined;
    if (known && !known.includes(id)) nudges.set(ref, { strays: true });
  }

  const ownerless: StampedResource[] = [];
  for (const resource of [...stampedServers, ...volumesAndIps]) {
    const { kind, id, stamp, deleting } = resource;
    if (stamp.installation !== pin.installation || deleting || mayBeCopy(resource)) continue;
    const ref = refOf({ kind: 'Server', name: stamp.server });
    const owns = memos.get(ref);
    if (owns?.ids[kind] === id) continue;
    const isFromLostCreate = lostCreates.some((lost) => lost.attempt === stamp.attempt && lost.kind === kind);
    if (isFromLostCreate && (await deleteIfUndone(context, cloud, ref, resource))) continue;
    const nudge = owns && nudgeAbout(resource, owns);
    if (nudge) nudges.set(ref, nudge);
    // A volume or floating IP is listed only if its attempt has no server to stand for it.
    if (!open.has(ref) && (kind === 'server' || !attemptsWithServer.has(stamp.attempt))) ownerless.push(resource);
  }
  return { nudges: [...nudges].map(([ref, nudge]) => ({ ref, nudge })), ownerless };
}

/** Gives a function that works out the key which a server's workflow would put in its memo, if it read the server now. */
function sightingsAmong({
  volumes,
  ports,
  addresses: floatingIps,
}: Inventory): (server: Server, owns: ServerMemo) => string {
  const volumesById = new Map(volumes.map((volume) => [volume.id, volume]));
  const ipsById = new Map(floatingIps.map((ip) => [ip.id, ip]));
  const portsByDevice = new Map<string | undefined, Port[]>();
  for (const port of ports.filter(({ deviceId }) => deviceId))
    portsByDevice.set(port.deviceId, [...(portsByDevice.get(port.deviceId) ?? []), port]);
  const boundTo = indexByServer(floatingIps);
  return (server, { ids, parts }) => {
    const addressId = parts?.addressId ?? ids.address;
    const own = addressId
      ? { floatingIp: ipsById.get(addressId), isPart: parts?.addressId ? true : undefined }
      : undefined;
    const bound = own || showsFloatingIp(server) ? boundTo(server) : [];
    return sightingKey(
      sightingOf(server, {
        volume: volumesById.get(ids.volume ?? ''),
        bound,
        own,
        ports: parts && (portsByDevice.get(server.id) ?? []),
      }),
    );
  };
}

/** The nudge for a cloud resource that has the owner's stamp, but is not in the owner's memo. */
function nudgeAbout(resource: StampedResource, owns: ServerMemo): Nudge | undefined {
  const { attempt } = resource.stamp;
  if (owns.ids.server) return owns.reported?.includes(attempt) ? undefined : { strays: true };
  // The owner may be waiting for the quota that this very server uses.
  return isLiveServer(resource) && attempt !== owns.attempt ? { attempt } : undefined;
}

/** The only delete that the audit sends itself: the resource of a lost create, whose attempt has since been undone. */
async function deleteIfUndone(
  context: ActivityContext,
  cloud: Cloud,
  ref: string,
  resource: StampedResource,
): Promise<boolean> {
  const run = await describeRun(context.client, ref);
  if (!run || !hasUndoneAttempt(run, resource)) return false;
  log.info('Removing what a lost create made late', { ref, kind: resource.kind, id: resource.id });
  await beginDelete(cloud, { ...resource, owner: resource.stamp }).catch((error: unknown) => {
    // A locked resource is not an outage, and must not stop the rest of the audit.
    if (!(error instanceof Failure && error.cause.reason === 'DeleteStuck')) throw error;
  });
  return true;
}

/**
 * A run that was terminated or reset has undone nothing. A run that has not finished its discovery has no `owns`, and
 * may be about to pick the resource up.
 */
function hasUndoneAttempt({ state, resetAtMs, memo: { owns } }: Run, { stamp }: StampedResource): boolean {
  return state !== 'terminated' && !resetAtMs && owns !== undefined && owns.attempt !== stamp.attempt;
}
