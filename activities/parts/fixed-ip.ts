// What Neutron knows of a fixed address that a server's or a host's spec asks for.
import { BlockList, isIPv6 } from 'node:net';
import type { Cloud, Port } from '../../openstack/index.js';

/** The ranges of the network's subnets, or of the one subnet that is named. */
export async function listCidrs(cloud: Cloud, networkId: string, subnetId: string | undefined): Promise<string[]> {
  const subnets = await cloud.network.listSubnets(networkId);
  return subnets.filter(({ id }) => id === (subnetId ?? id)).map(({ cidr }) => cidr);
}

export function isWithin(address: string, cidr: string): boolean {
  const [base = '', prefix] = cidr.split('/');
  const [range, familyOf] = [new BlockList(), (text: string) => (isIPv6(text) ? 'ipv6' : 'ipv4')];
  range.addSubnet(base, Number(prefix), familyOf(base));
  return range.check(address, familyOf(address));
}

export async function findPortWithAddress(cloud: Cloud, networkId: string, address: string): Promise<Port | undefined> {
  const ports = await cloud.network.listPortsOn(networkId);
  return ports.find(({ fixedIps }) => fixedIps.some((ip) => ip.address === address));
}
