// Whether a deploy would find the ports that it needs.
import { bootMacOf } from '../../model/mac-address.js';
import type { HostSpec } from '../../model/spec.js';
import type { Cloud, Node } from '../../openstack/index.js';
import type { NodeOwner } from '../../protocol/node-stamp.js';
import { findPortWithAddress, isWithin, listCidrs } from '../parts/fixed-ip.js';
import { Failure } from '../support/failures.js';
import { canHavePorts, listOwnPorts, resolvePorts, type WantedPort } from './ports.js';

/** The API version of about the release, 2025.1, from which `flat` needs a port however the machine boots. */
const FLAT_NEEDS_PORT_SINCE = '1.95';

/** A node's interfaces, by kind. One that is absent is not known yet. */
export type Interfaces = Partial<Record<string, string>>;

/** For a spec without `networks`. */
export async function requireNoPortsNeeded(cloud: Cloud, { network, boot }: Interfaces, node?: Node): Promise<void> {
  if (network !== 'flat' && network !== 'neutron') return;
  const needsNoDhcp = /virtual-media|https/.test(boot ?? '');
  if (network === 'flat' && needsNoDhcp && !(await cloud.baremetal.supports(FLAT_NEEDS_PORT_SINCE))) return;
  // An undeploy takes off a VIF that somebody attached by hand.
  if (node && node.provisionState !== 'active' && (await cloud.baremetal.listVifs(node.uuid)).length > 0) return;
  const message = `The network interface is ${network}, with which a deploy fails unless a Neutron port is attached.`;
  throw new Failure('NetworksRequired', message);
}

export async function requirePortsPossible(
  cloud: Cloud,
  spec: HostSpec,
  { network }: Interfaces,
  node: Node | undefined,
  owner: NodeOwner,
): Promise<void> {
  if (network === 'noop') {
    const remedy = 'Set interfaces.network to flat or neutron, or take networks out.';
    throw new Failure('InvalidRequest', 'The network interface is noop, which attaches no ports.', { remedy });
  }
  if (!(await canHavePorts(cloud))) {
    const remedy = 'Name a cloud that logs in to a project and has Neutron, or take networks out.';
    throw new Failure('InvalidRequest', `Cloud ${cloud.name} cannot make the ports of networks.`, { remedy });
  }
  const wanted = await resolvePorts(cloud, spec);
  const own = await listOwnPorts(cloud, owner);
  for (const port of wanted) {
    await requireAddressValid(cloud, port, wanted);
    await requireAddressFree(cloud, port, own);
  }
  const { limit, used } = (await cloud.network.limits()).ports;
  if (limit !== null && wanted.length > own.length && used + wanted.length - own.length > limit) {
    const message = `The project has ${used} of its ${limit} ports, and networks needs ${wanted.length - own.length} more.`;
    throw new Failure('QuotaExceeded', message);
  }
  const isPastInspection = node?.inspectedAt ?? ['available', 'active'].includes(node?.provisionState ?? '');
  // An inspection may yet find more NICs.
  if (!spec.inspect || isPastInspection) await requireNics(cloud, spec, wanted, node);
}

async function requireAddressValid(cloud: Cloud, port: WantedPort, all: WantedPort[]): Promise<void> {
  const { network, networkId, subnetId, address } = port;
  if (address === undefined) return;
  const cidrs = await listCidrs(cloud, networkId, subnetId);
  const remedy = 'Correct fixedIp in networks.';
  if (cidrs.length > 0 && !cidrs.some((cidr) => isWithin(address, cidr))) {
    const message = `${address} is not in ${cidrs.join(' or ')} of network ${network}.`;
    throw new Failure('InvalidRequest', message, { remedy });
  }
  if (all.some((other) => other !== port && other.networkId === networkId && other.address === address)) {
    throw new Failure('InvalidRequest', `networks asks for ${address} twice.`, { remedy });
  }
}

async function requireAddressFree(
  cloud: Cloud,
  { networkId, address }: WantedPort,
  own: { id: string }[],
): Promise<void> {
  if (address === undefined) return;
  const holder = await findPortWithAddress(cloud, networkId, address);
  if (holder && !own.some(({ id }) => id === holder.id)) {
    throw new Failure('PartInUse', `The address ${address} belongs to port ${holder.id}.`);
  }
}

async function requireNics(cloud: Cloud, spec: HostSpec, wanted: WantedPort[], node: Node | undefined): Promise<void> {
  const ports = node ? await cloud.baremetal.listPorts({ nodeUuid: node.uuid }) : [];
  const macs = new Set([...ports.map(({ address }) => address), bootMacOf(spec) ?? []].flat());
  const named = wanted.flatMap(({ mac }) => mac ?? []);
  const remedy =
    'Correct networks, or make the NICs known with bootMac, inspect: true or openstack baremetal port create.';
  const unknown = named.find((mac, index) => !macs.has(mac) || named.indexOf(mac) !== index);
  if (unknown) throw new Failure('InvalidRequest', `The node has no free NIC with the MAC ${unknown}.`, { remedy });
  if (wanted.length <= macs.size) return;
  const message = `Each of networks needs a NIC: there are ${wanted.length}, and Ironic knows of ${macs.size}.`;
  throw new Failure('InvalidRequest', message, { remedy });
}
