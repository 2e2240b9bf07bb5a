import { refuse } from '../http/errors.js';
import type { State } from '../state.js';
import type { FixedIp, Network, Subnet } from './records.js';

/** The network's own address and the gateway come first; the broadcast address comes last. */
const FIRST_HOST = 2;

function toNumber(address: string): number {
  return address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);
}

function toAddress(value: number): string {
  return [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');
}

function hostRange({ cidr }: Subnet): { first: number; count: number } {
  const [base = '', prefix] = cidr.split('/');
  return { first: toNumber(base) + FIRST_HOST, count: 2 ** (32 - Number(prefix)) - FIRST_HOST - 1 };
}

/** The simulator hands out only IPv4 addresses. */
function subnetsOf(state: State, network: Network, onlyId?: string): Subnet[] {
  if (onlyId && !network.subnets.includes(onlyId)) {
    if (!state.subnets.has(onlyId)) refuse(404, `Subnet ${onlyId} could not be found.`, 'SubnetNotFound');
    const message = `Invalid input for operation: Failed to create port on network ${network.id}, because fixed_ips included invalid subnet ${onlyId}.`;
    refuse(400, message, 'InvalidInput');
  }
  return (onlyId ? [onlyId] : network.subnets)
    .flatMap((id) => state.subnets.get(id) ?? [])
    .filter(({ ip_version }) => ip_version === 4);
}

function take(subnet: Subnet, address: string): FixedIp {
  subnet.internal.taken[address] = true;
  return { subnet_id: subnet.id, ip_address: address };
}

export function takeFreeAddress(state: State, network: Network, subnetId?: string): FixedIp {
  for (const subnet of subnetsOf(state, network, subnetId)) {
    const { first, count } = hostRange(subnet);
    for (let tried = 0; tried < count; tried++) {
      const address = toAddress(first + (subnet.internal.cursor++ % count));
      if (!subnet.internal.taken[address]) return take(subnet, address);
    }
  }
  return refuse(409, `No more IP addresses available on network ${network.id}.`, 'IpAddressGenerationFailure');
}

function takeAddress(state: State, network: Network, address: string, subnetId?: string): FixedIp {
  const subnet = subnetsOf(state, network, subnetId).find((candidate) => {
    const { first, count } = hostRange(candidate);
    return toNumber(address) >= first && toNumber(address) < first + count;
  });
  if (!subnet && subnetId) {
    refuse(400, `IP address ${address} is not a valid IP for the specified subnet.`, 'InvalidIpForSubnet');
  }
  if (!subnet) {
    const message = `IP address ${address} is not a valid IP for any of the subnets on the specified network.`;
    refuse(400, message, 'InvalidIpForNetwork');
  }
  if (subnet.internal.taken[address]) {
    refuse(409, `IP address ${address} already allocated in subnet ${subnet.id}`, 'IpAddressAlreadyAllocated');
  }
  return take(subnet, address);
}

/** Takes all of the addresses, or none. */
export function takeAddresses(state: State, network: Network, wanted: Partial<FixedIp>[]): FixedIp[] {
  const taken: FixedIp[] = [];
  try {
    for (const { ip_address: address, subnet_id: subnetId } of wanted) {
      taken.push(address ? takeAddress(state, network, address, subnetId) : takeFreeAddress(state, network, subnetId));
    }
    return taken;
  } catch (error) {
    for (const { ip_address } of taken) releaseAddress(state, network.id, ip_address);
    throw error;
  }
}

export function releaseAddress(state: State, networkId: string, address: string): void {
  const network = state.networks.get(networkId);
  for (const subnet of network ? subnetsOf(state, network) : []) delete subnet.internal.taken[address];
}
