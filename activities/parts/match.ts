// Pairs each part that a template asks for with what the cloud has.
import { isDataVolume, isNamedPort, isStablePort } from '../../model/parts.js';
import type { NetworkPort, ServerTemplate } from '../../model/spec.js';
import type { Cloud } from '../../openstack/index.js';
import type { PartEntry } from '../../protocol/parts.js';
import { Failure } from '../support/failures.js';
import { findExternalNetwork, findNetwork, findSubnet } from '../template/names.js';
import { asPortPart, type CloudPart, type StampedPart } from './inventory.js';
import { findNamedAddress, findNamedPort, findNamedVolume } from './named.js';

export interface Match extends PartEntry {
  named: boolean;
  /** Absent for a stable part that has yet to be made, and if there is a problem. */
  part?: CloudPart;
  /** Something that the entry names was not found. */
  problem?: Failure;
}

/** `own` are the stable parts of the server's name, the best first. Ports come first, as they are the likeliest to be refused. */
export async function matchParts(cloud: Cloud, template: ServerTemplate, own: StampedPart[]): Promise<Match[]> {
  const { networks, floatingIp, volumes = [] } = template;
  const matches: Match[] = [];
  const match = async (entry: Omit<Match, 'part'>, find: () => Promise<CloudPart | undefined>): Promise<void> => {
    try {
      matches.push({ ...entry, part: await find() });
    } catch (error) {
      if (!(error instanceof Failure) || error.cause.reason === 'CloudUnavailable') throw error;
      matches.push({ ...entry, problem: error });
    }
  };
  const unmatched = (): StampedPart[] => own.filter(({ id }) => !matches.some(({ part }) => part?.id === id));

  // An entry that asks for less must not take the port of one that asks for more.
  for (const [index, entry] of [...networks.entries()].sort(([, a], [, b]) => exactnessOf(b) - exactnessOf(a))) {
    const at = { kind: 'port', index } as const;
    if (isNamedPort(entry))
      await match({ ...at, named: true }, () => findNamedPort(cloud, entry.port).then(asPortPart));
    else if (isStablePort(entry)) await match({ ...at, named: false }, () => pickPort(cloud, entry, unmatched()));
  }
  if (floatingIp && 'address' in floatingIp) {
    await match({ kind: 'address', index: 0, named: true }, () => findNamedAddress(cloud, floatingIp.address));
  } else if (floatingIp?.stable) {
    await match({ kind: 'address', index: 0, named: false }, async () => {
      const { id } = await findExternalNetwork(cloud, floatingIp.network);
      return own.find((part) => part.kind === 'address' && part.floatingIp.networkId === id);
    });
  }
  for (const [index, entry] of volumes.entries()) {
    const at = { kind: 'volume', index } as const;
    if (!isDataVolume(entry)) await match({ ...at, named: true }, () => findNamedVolume(cloud, entry.volume));
    else matches.push({ ...at, named: false, part: own.find((it) => it.kind === 'volume' && it.name === entry.name) });
  }
  return matches;
}

function exactnessOf(entry: ServerTemplate['networks'][number]): number {
  return isStablePort(entry) ? (entry.fixedIp ? 2 : entry.subnet ? 1 : 0) : 0;
}

export async function resolvePort(
  cloud: Cloud,
  { network, subnet, fixedIp }: NetworkPort,
): Promise<{ networkId: string; subnetId?: string; address?: string }> {
  const { id: networkId } = await findNetwork(cloud, network);
  const subnetId = subnet === undefined ? undefined : (await findSubnet(cloud, networkId, subnet)).id;
  return { networkId, subnetId, address: fixedIp && canonicalAddress(fixedIp) };
}

/** Neutron shows an IPv6 address in its shortest form. */
export function canonicalAddress(address: string): string {
  return address.includes(':') ? new URL(`http://[${address}]`).hostname.slice(1, -1) : address;
}

async function pickPort(cloud: Cloud, entry: NetworkPort, own: StampedPart[]): Promise<CloudPart | undefined> {
  const { networkId, subnetId, address } = await resolvePort(cloud, entry);
  return own.find(
    (part) =>
      part.kind === 'port' &&
      part.port.networkId === networkId &&
      (!subnetId || part.port.fixedIps.some((ip) => ip.subnetId === subnetId)) &&
      (!address || part.port.fixedIps.some((ip) => ip.address === address)),
  );
}
