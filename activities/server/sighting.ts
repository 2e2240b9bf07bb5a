// What is seen of a server, worked out in the same way for the audit and for the server's own workflow.
import type { Address } from '../../model/status.js';
import type { FloatingIp, Port, Server, Volume } from '../../openstack/index.js';
import { fingerprint } from '../../protocol/fingerprint.js';
import type { AddressLoss, Sighting } from '../../protocol/sighting.js';
import { stampFromDescription } from '../../protocol/stamp.js';

/** What goes with a server, as the cloud has it. */
export interface Surroundings {
  volume?: Volume;
  /** The floating IPs that are bound to the server. */
  bound: FloatingIp[];
  /** Set if the server should have a floating IP: the one that it had, unless that is gone. */
  own?: { floatingIp?: FloatingIp; isPart?: boolean };
  /** Set if the server has parts: the ports that Neutron shows on it. Nova may go on showing a port that was unbound. */
  ports?: Port[];
}

export function sightingOf(server: Server, around: Surroundings): Sighting {
  return {
    digest: digestOf(server, around.volume, around.ports),
    addresses: addressesOf(server, around.bound),
    addressLoss: lossOf(around),
  };
}

export function digestOf(server: Server, volume: Volume | undefined, ports?: Port[]): string {
  const { name, imageId, flavor, securityGroups, zone, keyName, metadata, tags } = server;
  const disk = volume && [volume.sizeGb, volume.type, server.volumeIds.includes(volume.id)];
  const attached = ports ? [server.volumeIds.toSorted(), ports.map(({ id }) => id).sort()] : [];
  return fingerprint([name, imageId, flavor, securityGroups, zone, keyName, metadata, tags, disk, ...attached]);
}

/** Nova goes on showing a floating IP that was taken away until Neutron tells it, which may be never. */
export function showsFloatingIp({ addresses }: Server): boolean {
  return addresses.some(({ type }) => type === 'floating');
}

/** Gives a function that finds the floating IPs of a server, however long the list is. */
export function indexByServer(floatingIps: readonly FloatingIp[]): (server: Server) => FloatingIp[] {
  const index = new Map<string, FloatingIp[]>();
  for (const ip of floatingIps) {
    const key = ip.portId && (ip.deviceId ?? ip.fixedAddress);
    if (key) index.set(key, [...(index.get(key) ?? []), ip]);
  }
  return ({ id, addresses }) => [id, ...addresses.map(({ address }) => address)].flatMap((key) => index.get(key) ?? []);
}

function addressesOf({ addresses }: Server, bound: FloatingIp[]): Address[] {
  const fixed = addresses.filter(({ type }) => type === 'fixed');
  const floating = bound.map(({ address, fixedAddress }): Address => {
    const network = fixed.find((each) => each.address === fixedAddress)?.network ?? '';
    return { network, address, version: 4, type: 'floating' };
  });
  return [...fixed, ...floating];
}

/** Any floating IP on the server will do, as whoever put it there meant it to stay. */
function lossOf({ bound, own }: Surroundings): AddressLoss | undefined {
  if (!own || bound.length > 0) return undefined;
  if (!own.floatingIp || !(own.isPart ?? stampFromDescription(own.floatingIp.description))) return 'gone';
  return own.floatingIp.portId ? 'moved' : 'detached';
}
