// Who has a part now.
import type { Cloud, Port, Server } from '../../openstack/index.js';
import { isSameOwner, stampFromMetadata, type Owner } from '../../protocol/stamp.js';
import { isBeingDeleted } from '../nova/list.js';
import { readServerById } from '../nova/read.js';
import { Failure } from '../support/failures.js';
import { describePart, type CloudPart } from './inventory.js';

export interface Holder {
  /** Such as "server web (ID)". */
  description: string;
  /** The holder is a server with the owner's stamp. */
  isOwn: boolean;
}

/** The ids of the servers, or other devices, that the cloud shows on a volume or a port. */
export function deviceIdsOf(part: CloudPart): string[] {
  if (part.kind === 'volume') return part.volume.serverIds;
  return part.kind === 'port' && part.port.deviceId ? [part.port.deviceId] : [];
}

/** Undefined if the part is free, or is held only by a server that is gone or going. */
export async function findHolder(cloud: Cloud, part: CloudPart, owner: Owner): Promise<Holder | undefined> {
  const { portId } = part.kind === 'address' ? part.floatingIp : {};
  const port = part.kind === 'port' ? part.port : portId ? await cloud.network.getPort(portId) : undefined;
  if (port?.deviceOwner && !port.deviceOwner.startsWith('compute:'))
    return { description: `${port.deviceOwner} ${port.deviceId ?? ''}`.trim(), isOwn: false };
  for (const id of port?.deviceId ? [port.deviceId] : deviceIdsOf(part)) {
    const server = await readServerById(cloud, id);
    if (!server || isBeingDeleted(server)) continue;
    const stamp = stampFromMetadata(server.metadata);
    const isOwn = isSameOwner(stamp, owner) && (stamp?.id ?? id) === id;
    return { description: `server ${server.name} (${id})`, isOwn };
  }
  return undefined;
}

export function inUse(part: CloudPart, holder: Pick<Holder, 'description'>): Failure {
  return new Failure('PartInUse', `The ${describePart(part)} is in use by ${holder.description}.`);
}

/** No API says so. But Nova gives its ports no name, and makes them after their server. It deletes them with it. */
export function wasMadeByNova({ name, createdAt = '' }: Port, server: Pick<Server, 'createdAt'>): boolean {
  return name === '' && createdAt >= (server.createdAt ?? '');
}
