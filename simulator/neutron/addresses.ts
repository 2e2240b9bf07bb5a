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
function subnetsOf(state: State, network: Network): Subnet[] {
  return network.subnets.flatMap((id) => state.subnets.get(id) ?? []).filter(({ ip_version }) => ip_version === 4);
}

function take(subnet: Subnet, address: string): FixedIp {
  subnet.internal.taken[address] = true;
  return { subnet_id: subnet.id, ip_address: address };
}

export function takeFreeAddress(state: State, network: Network): FixedIp {
  for (const subnet of subnetsOf(state, network)) {
    const { first, count } = hostRange(subnet);
    for (let tried = 0; tried < count; tried++) {
      const address = toAddress(first + (subnet.internal.cursor++ % count));
      if (!subnet.internal.taken[address]) return take(subnet, address);
    }
  }
  return refuse(409, `No more IP addresses available on network ${network.id}.`, 'IpAddressGenerationFailure');
}

export function takeAddress(state: State, network: Network, address: string): FixedIp {
  const subnet = subnetsOf(state, network).find((candidate) => {
    const { first, count } = hostRange(candidate);
    return toNumber(address) >= first && toNumber(address) < first + count;
  });
  if (!subnet) {
    const message = `IP address ${address} is not a valid IP for any of the subnets on the specified network.`;
    refuse(400, message, 'InvalidIpForNetwork');
  }
  if (subnet.internal.taken[address]) {
    refuse(409, `IP address ${address} already allocated in subnet ${subnet.id}`, 'IpAddressAlreadyAllocated');
  }
  return take(subnet, address);
}

export function releaseAddress(state: State, networkId: string, address: string): void {
  const network = state.networks.get(networkId);
  for (const subnet of network ? subnetsOf(state, network) : []) delete subnet.internal.taken[address];
}
