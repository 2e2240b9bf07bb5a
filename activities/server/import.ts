// Taking over a server that Muster did not build. The stamp is the only write.
import { addressLifeOf, hasStableParts } from '../../model/parts.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Leftover } from '../../model/status.js';
import type { Cloud, Server } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, stampToMetadata, type Owner, type Stamp, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { asStampedServer, isBeingDeleted, isStranger } from '../nova/list.js';
import { readServerById } from '../nova/read.js';
import { deviceIdsOf, wasMadeByNova } from '../parts/holders.js';
import { describePart, type CloudPart } from '../parts/inventory.js';
import { matchParts } from '../parts/match.js';
import { portGoesWithServer } from '../parts/refusals.js';
import { Failure, faultDetails, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { describeState } from './cloud-resource.js';

export interface ImportRequest {
  pin: Pin;
  id: string;
  owner: Owner;
  template: ServerTemplate;
  adopt?: boolean;
  /** A server that the name has already. */
  ownServerId?: string;
}

/** Gives nothing if the import is in the past, and the name's own server has replaced the imported one. */
export async function importServer(
  context: ActivityContext,
  request: ImportRequest & { stamp: Stamp },
): Promise<StampedResource | undefined> {
  const cloud = await context.open(request.pin);
  const server = await checkImport(cloud, request);
  if (!server) return undefined;
  const { id, name, status, createdAt } = server;
  const stamped = asStampedServer(server);
  if (stamped?.stamp.id === id) return stamped;
  const stamp = { ...request.stamp, id };
  try {
    await cloudForWrite(cloud).compute.setServerMetadata(id, stampToMetadata(stamp));
  } catch (error) {
    if (!isServiceError(error, 403, 409)) throw error;
    const remedy =
      error.status === 409 ? 'Let it finish, or repair or unlock it.' : 'The stamp needs room for five metadata items.';
    const message = `Server ${id} cannot be stamped (${server.locked ? 'locked' : describeState(server)}).`;
    throw new Failure('ImportRefused', message, { ...faultDetails(error), remedy: `${remedy} Then apply again.` });
  }
  return { kind: 'server', id, name, status, createdAt, deleting: false, stamp };
}

/** Fails unless the spec can take the server over as it is, or has replaced it since. */
export async function checkImport(cloud: Cloud, request: ImportRequest): Promise<Server | undefined> {
  const { id, owner, template, adopt, ownServerId } = request;
  const server = await readServerById(cloud, id);
  if (ownServerId) {
    if (!server || !isStranger(server)) return undefined;
    throw new Failure('ImportRefused', `The name ${owner.server} has server ${ownServerId} already.`, {
      remedy: `Take existing out of the spec to pick that server up, and import ${id} under another name.`,
    });
  }
  if (!server || isBeingDeleted(server) || !(await isInProject(cloud, server))) {
    throw new Failure('ImportRefused', `The project has no server ${id}.`, {
      remedy: 'Correct existing. Or take it out of the spec, to have a new server built.',
    });
  }
  const { stamp } = asStampedServer(server) ?? {};
  if (stamp?.id === server.id && isSameOwner(stamp, owner)) return server;
  requireNoOwner(server, owner.installation);
  if (hasStableParts(template) || addressLifeOf(template) === 'attempt') {
    const message = `The spec asks for a new volume, port or floating IP, and an import changes nothing of server ${id}.`;
    const remedy = 'Apply the spec as muster import prints it. Add the rest afterwards, with --replace.';
    throw new Failure('ImportRefused', message, { remedy });
  }
  for (const { part, problem } of await matchParts(cloud, template, [])) {
    if (problem) throw problem;
    if (!part) continue;
    requireUnstamped(part);
    await requireAttached(cloud, server, part);
  }
  if (adopt) return server;
  const remedy = 'Apply again with --adopt. Muster then stamps the server, and changes nothing else.';
  throw new Failure('ImportRefused', `Server ${id} is not Muster's yet.`, { remedy });
}

/** An admin can read any project's server by its id. */
export async function isInProject(cloud: Cloud, { projectId }: Server): Promise<boolean> {
  return projectId === undefined || projectId === (await cloud.scope()).projectId;
}

/** A stamp that was copied counts too, as nothing here can tell it from a server that was renamed. */
export function requireNoOwner(server: Server, installation: string): void {
  const { stamp } = asStampedServer(server) ?? {};
  if (!stamp) return;
  const owner = stamp.pool ? `pool/${stamp.pool}` : `server/${stamp.server}`;
  const isOurs = stamp.installation === installation;
  const message = `Server ${server.id} belongs to ${owner}${isOurs ? '' : ` of installation ${stamp.installation}`}.`;
  const remedy = isOurs
    ? `Muster has it already. To import it anew, first run muster delete server/${stamp.server} --keep. If muster orphans lists it, apply the spec of ${owner} instead.`
    : `Have that installation give it up with muster delete --keep. If it is gone for good, apply the spec of ${owner} with --adopt and without existing.`;
  throw new Failure('ForeignOwner', message, { remedy });
}

/** The name in a part's stamp would go on treating the part as its own, and might delete it. */
export function requireUnstamped(part: CloudPart): void {
  if (!part.stamp) return;
  const unstamp = {
    volume: 'volume unset --property muster:part',
    port: "port set --description ''",
    address: "floating ip set --description ''",
  }[part.kind];
  throw new Failure('PartInUse', `The ${describePart(part)} belongs to the name ${part.stamp.server}.`, {
    remedy: `If that name has no more use for it, take its stamp off with: openstack ${unstamp} ${part.id}`,
  });
}

async function requireAttached(cloud: Cloud, server: Server, part: CloudPart): Promise<void> {
  const { portId } = part.kind === 'address' ? part.floatingIp : {};
  const deviceIds = portId ? [(await cloud.network.getPort(portId))?.deviceId] : deviceIdsOf(part);
  if (!deviceIds.includes(server.id))
    throw new Failure('ImportRefused', `Server ${server.id} does not have the ${describePart(part)}.`);
  if (part.kind === 'port' && wasMadeByNova(part.port, server)) throw portGoesWithServer(part);
}

/** Before an imported server is deleted: keeps Nova from deleting its volumes with it, and gives those volumes. */
export async function spareVolumes(
  context: ActivityContext,
  { pin, id, owner }: Omit<ImportRequest, 'template'>,
): Promise<Leftover[]> {
  const cloud = await context.open(pin);
  const server = await readServerById(cloud, id);
  if (!server || !isSameOwner(asStampedServer(server)?.stamp, owner)) return [];
  for (const volumeId of server.doomedVolumeIds) {
    try {
      await cloudForWrite(cloud).compute.keepVolumeOnDelete(id, volumeId);
    } catch (error) {
      if (!isServiceError(error, 400, 403, 406, 409)) throw error;
      const message = `Nova would delete volume ${volumeId} with server ${id}, and cannot be told not to.`;
      const remedy = 'Unlock the server or detach the volume. Or leave both behind with muster delete --keep.';
      throw new Failure('DeleteStuck', message, { ...faultDetails(error), remedy, needsPerson: true });
    }
  }
  const volumes = await Promise.all(server.volumeIds.map((volumeId) => cloud.volume.getVolume(volumeId)));
  const note = 'It came with the imported server.';
  return volumes.flatMap((volume) => (volume ? { kind: 'volume', id: volume.id, name: volume.name, note } : []));
}
