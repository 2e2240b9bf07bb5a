// What is done to a server's parts once the server is built.
import type { Cloud } from '../../openstack/index.js';
import { askedOf } from '../../protocol/part-stamp.js';
import type { MatchedPart, PartId } from '../../protocol/parts.js';
import { isSameOwner } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { listNamesakes } from '../server/before-create.js';
import { explainAddressRefusal, findFirstPort } from '../server/steps/floating-ip.js';
import { asStampedServer } from '../nova/list.js';
import { Failure, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { deviceIdsOf, findHolder, inUse } from './holders.js';
import { describePart, readPart } from './inventory.js';
import { writeStamp } from './ownership.js';
import { dataVolumeOf, requirePart, type PartsRequest } from './prepare.js';

const BUILT_AGAIN = { remedy: 'Nothing to do: Muster builds it again.' };

interface Claim extends PartsRequest {
  serverId: string;
  /** All the stable parts of the name. `parts` is empty if the server was built from another template. */
  known: PartId[];
  /** The server has just been built, and is rolled back unless it has all its parts. */
  isNew: boolean;
}

/** Marks each data volume of the server as holding data, with the server's zone and what the spec says of it. */
export async function claimParts(context: ActivityContext, claim: Claim): Promise<void> {
  const { pin, owner, template, parts, known, serverId } = claim;
  const cloud = await context.open(pin);
  if (claim.isNew) await requireAttached(cloud, claim);
  const volumes = known.filter(({ kind }) => kind === 'volume');
  const { zone } = (volumes.length > 0 && (await cloud.compute.getServer(serverId))) || {};
  for (const volume of volumes) {
    const part = await readPart(cloud, volume);
    if (!part?.stamp || !isSameOwner(part.stamp, owner)) continue;
    const recorded = parts.find(({ id }) => id === part.id);
    const wanted = recorded && dataVolumeOf(template, recorded);
    const ran = deviceIdsOf(part).includes(serverId) && {
      id: part.id,
      zone,
      ...(wanted && { asked: askedOf(wanted) }),
    };
    await writeStamp(cloud, part, { ...part.stamp, ...ran, ...(wanted && { onDelete: wanted.onDelete ?? 'keep' }) });
  }
}

/** A second create with the same port fails, and then unbinds the port from the first, perhaps only in a moment. */
async function requireAttached(cloud: Cloud, { owner, parts, serverId }: Claim): Promise<void> {
  const namesakes = parts.some(({ kind }) => kind === 'port') ? await listNamesakes(cloud, owner.server, serverId) : [];
  const twin = namesakes.find((server) => isSameOwner(asStampedServer(server)?.stamp, owner));
  if (twin) {
    const message = `The cloud got the create twice, so server ${twin.id} may take the port of server ${serverId}.`;
    throw new Failure('AddressFailed', message, BUILT_AGAIN);
  }
  for (const recorded of parts.filter(({ kind }) => kind !== 'address')) {
    const part = await readPart(cloud, recorded);
    if (part && deviceIdsOf(part).includes(serverId)) continue;
    const message = `Server ${serverId} was built, but does not have the ${describePart(recorded)}.`;
    throw new Failure(recorded.kind === 'port' ? 'AddressFailed' : 'VolumeFailed', message, BUILT_AGAIN);
  }
}

/** Binds a stable or named floating IP to the server's first port, unless the server has it. */
export async function bindAddress(
  context: ActivityContext,
  {
    pin,
    owner,
    template,
    part: recorded,
    serverId,
  }: Omit<PartsRequest, 'parts'> & { part: MatchedPart; serverId: string },
): Promise<void> {
  const cloud = await context.open(pin);
  const part = await requirePart(cloud, recorded, owner);
  const { portId } = part.kind === 'address' ? part.floatingIp : {};
  if (portId) {
    if ((await cloud.network.getPort(portId))?.deviceId === serverId) return;
    throw inUse(part, (await findHolder(cloud, part, owner)) ?? { description: `port ${portId}` });
  }
  try {
    await cloudForWrite(cloud).network.updateFloatingIp(part.id, {
      portId: await findFirstPort(cloud, template, serverId),
    });
  } catch (error) {
    if (!isServiceError(error, 400, 403, 404, 409)) throw error;
    // Another server would be refused in the same way.
    const { reason, message, ...details } = explainAddressRefusal(error);
    throw new Failure(reason, message, { ...details, repeat: 'call' });
  }
}

/** Unbinds each address from any of these ports, unless the port has passed to another server or owner. */
export async function unbindAddresses(
  context: ActivityContext,
  request: Pick<PartsRequest, 'pin' | 'owner'> & { serverId: string; addressIds: string[]; portIds: string[] },
): Promise<void> {
  const { pin, owner, serverId, addressIds, portIds } = request;
  const cloud = await context.open(pin);
  for (const id of addressIds) {
    const { portId } = (await cloud.network.getFloatingIp(id)) ?? {};
    const port = portId && portIds.includes(portId) ? await readPart(cloud, { kind: 'port', id: portId }) : undefined;
    if (!port || deviceIdsOf(port).some((deviceId) => deviceId !== serverId)) continue;
    if ((await findHolder(cloud, port, owner))?.isOwn === false) continue;
    await cloudForWrite(cloud).network.updateFloatingIp(id, { portId: null });
  }
}
