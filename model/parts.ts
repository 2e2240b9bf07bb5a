// A part is a data volume, a port or a floating IP that outlives its server. A stable part is Muster's, and belongs to
// the server's name. A named part is the user's, and is never deleted.
import type { DataVolume, NamedPort, NamedVolume, NetworkPort } from './schema/parts.js';
import type { ServerTemplate } from './spec.js';

export type PartKind = 'volume' | 'port' | 'address';
export type OnDelete = NonNullable<DataVolume['onDelete']>;
type NetworkEntry = ServerTemplate['networks'][number];

export const isDataVolume = (entry: DataVolume | NamedVolume): entry is DataVolume => 'name' in entry;
export const isNamedPort = (entry: NetworkEntry): entry is NamedPort => typeof entry === 'object' && 'port' in entry;

export function isStablePort(entry: NetworkEntry): entry is NetworkPort {
  return typeof entry === 'object' && 'network' in entry && (entry.stable === true || entry.fixedIp !== undefined);
}

/** Undefined for a named port, whose network only the cloud knows. */
export function networkNameOf(entry: NetworkEntry): string | undefined {
  return typeof entry === 'string' ? entry : 'network' in entry ? entry.network : undefined;
}

export function dataVolumesOf({ volumes = [] }: Pick<ServerTemplate, 'volumes'>): DataVolume[] {
  return volumes.filter(isDataVolume);
}

/** Undefined without a floating IP, and for a named one. */
export function externalNetworkOf({ floatingIp }: ServerTemplate): string | undefined {
  return floatingIp && 'network' in floatingIp ? floatingIp.network : undefined;
}

/** `attempt`: the floating IP is made with each server, and released with it. */
export function addressLifeOf({ floatingIp }: ServerTemplate): 'attempt' | 'stable' | 'named' | undefined {
  if (!floatingIp) return undefined;
  return 'address' in floatingIp ? 'named' : floatingIp.stable ? 'stable' : 'attempt';
}

export function stableKindsOf(template: ServerTemplate): PartKind[] {
  const has: Record<PartKind, boolean> = {
    volume: dataVolumesOf(template).length > 0,
    port: template.networks.some(isStablePort),
    address: addressLifeOf(template) === 'stable',
  };
  return (Object.keys(has) as PartKind[]).filter((kind) => has[kind]);
}

export function hasStableParts(template: ServerTemplate): boolean {
  return stableKindsOf(template).length > 0;
}

export function hasParts(template: ServerTemplate): boolean {
  const { volumes = [], networks } = template;
  const hasNamed = volumes.length > 0 || networks.some(isNamedPort) || addressLifeOf(template) === 'named';
  return hasNamed || hasStableParts(template);
}

/** By the volume's name. Undefined without data volumes. */
export function onDeleteOf(template: ServerTemplate): Record<string, OnDelete> | undefined {
  const entries = dataVolumesOf(template).map(({ name, onDelete = 'keep' }) => [name, onDelete] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The names of the data volumes that have `onDelete: delete`. */
export function deletableVolumesOf(template: ServerTemplate): string[] {
  return dataVolumesOf(template).flatMap(({ name, onDelete }) => (onDelete === 'delete' ? name : []));
}
