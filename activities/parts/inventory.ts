// A project's volumes, ports and floating IPs, and which of them are stable parts.
import type { PartKind } from '../../model/parts.js';
import type { Part } from '../../model/status.js';
import type { Cloud, FloatingIp, Port, Volume } from '../../openstack/index.js';
import {
  partStampFromDescription,
  partStampFromMetadata,
  volumeNameOf,
  type PartStamp,
} from '../../protocol/part-stamp.js';
import type { PartId } from '../../protocol/parts.js';
import { listAllVolumes } from '../server/cinder.js';
import { listAllFloatingIps } from '../server/steps/floating-ip.js';
import { Failure } from '../support/failures.js';
import { sharedList } from '../support/shared-list.js';

export interface Inventory {
  volumes: Volume[];
  ports: Port[];
  addresses: FloatingIp[];
}

/** A part as the cloud has it. `stamp` is absent from one that is not a stable part. */
export type CloudPart = Pick<Part, 'id' | 'name'> & { stamp?: PartStamp } & (
    { kind: 'volume'; volume: Volume } | { kind: 'port'; port: Port } | { kind: 'address'; floatingIp: FloatingIp }
  );
export type StampedPart = CloudPart & { stamp: PartStamp };
export type VolumePart = Extract<CloudPart, { kind: 'volume' }>;

const NOUNS: Record<PartKind, string> = { volume: 'volume', port: 'port', address: 'floating IP' };

export const listAllPorts = sharedList(async (cloud) =>
  (await cloud.has('network')) ? cloud.network.listProjectPorts() : [],
);

/**
 * The stable parts of every installation. Absence from a list proves nothing, so those in `known` are read by id, and
 * an empty list of one of the `decisive` kinds counts only if the project's usage agrees.
 */
export async function listStableParts(
  cloud: Cloud,
  known: readonly PartId[] = [],
  decisive: readonly PartKind[] = [],
): Promise<StampedPart[]> {
  const list = async <T>(kind: PartKind, listAll: (cloud: Cloud) => Promise<T[]>): Promise<T[]> => {
    const first = await listAll(cloud);
    if (first.length > 0 || !decisive.includes(kind) || (await countUsed(cloud, kind)) === 0) return first;
    // One may have been created between the list and the read of the usage.
    const again = await listAll(cloud);
    if (again.length > 0 || (await countUsed(cloud, kind)) === 0) return again;
    const remedy =
      "Work goes on when the two agree. If it lasts, ask the cloud's operator to recount the project's usage.";
    throw new Failure('CloudUnavailable', `The cloud lists no ${NOUNS[kind]}, though it counts some as used.`, {
      remedy,
    });
  };
  const [volumes, ports, addresses] = await Promise.all([
    list('volume', listAllVolumes),
    list('port', listAllPorts),
    list('address', listAllFloatingIps),
  ]);
  const listed = stablePartsAmong({ volumes, ports, addresses });
  const unlisted = known.filter(({ id }) => !listed.some((part) => part.id === id));
  return [...listed, ...(await Promise.all(unlisted.map((part) => readPart(cloud, part)))).filter(isStamped)];
}

async function countUsed(cloud: Cloud, kind: PartKind): Promise<number> {
  if (kind === 'volume') return (await cloud.has('volume')) ? (await cloud.volume.limits()).volumes.used : 0;
  return (await cloud.network.limits())[kind === 'port' ? 'ports' : 'floatingIps'].used;
}

export function stablePartsAmong({ volumes, ports, addresses }: Inventory): StampedPart[] {
  return [...volumes.map(asVolumePart), ...ports.map(asPortPart), ...addresses.map(asAddressPart)].filter(isStamped);
}

export async function readPart(cloud: Cloud, { kind, id }: PartId): Promise<CloudPart | undefined> {
  if (kind === 'volume') return cloud.volume.getVolume(id).then((volume) => volume && asVolumePart(volume));
  if (kind === 'port') return cloud.network.getPort(id).then((port) => port && asPortPart(port));
  return cloud.network.getFloatingIp(id).then((floatingIp) => floatingIp && asAddressPart(floatingIp));
}

/** Cinder copies metadata to a restored backup. So the stamp must hold the volume's id or, while it is blank, its name. */
export function asVolumePart(volume: Volume): VolumePart {
  const found = partStampFromMetadata(volume.metadata);
  const isProven = found && (found.id ? found.id === volume.id : volume.name === volumeNameOf(found));
  const stamp = isProven ? found : undefined;
  return { kind: 'volume', id: volume.id, name: stamp?.part ?? volume.name, stamp, volume };
}

export function asPortPart(port: Port): CloudPart {
  const name = port.fixedIps[0]?.address ?? port.name;
  return { kind: 'port', id: port.id, name, stamp: partStampFromDescription(port.description), port };
}

export function asAddressPart(floatingIp: FloatingIp): CloudPart {
  const { id, address: name, description } = floatingIp;
  return { kind: 'address', id, name, stamp: partStampFromDescription(description), floatingIp };
}

/** By the cloud's clock. */
export function createdAtMsOf({ createdAt }: { createdAt?: string }): number | undefined {
  return Date.parse(createdAt ?? '') || undefined;
}

export function resourceOf(part: CloudPart): Volume | Port | FloatingIp {
  return part.kind === 'volume' ? part.volume : part.kind === 'port' ? part.port : part.floatingIp;
}

function isStamped(part: CloudPart | undefined): part is StampedPart {
  return part?.stamp !== undefined;
}

/** For messages, such as "volume data (ID)". */
export function describePart({ kind, id, name }: Pick<Part, 'kind' | 'id' | 'name'>): string {
  return `${NOUNS[kind]} ${name ? `${name} (${id})` : id}`;
}
