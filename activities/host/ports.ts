// The Neutron ports of a host's `networks`. Each bears a stamp in its description, and is attached to the node as a VIF.
import { bootMacOf } from '../../model/mac-address.js';
import type { HostPort } from '../../model/schema/host-setup.js';
import type { HostSpec } from '../../model/spec.js';
import type { Address, Leftover } from '../../model/status.js';
import type { Cloud, Node, NodePort, Port } from '../../openstack/index.js';
import { portsOf } from '../../protocol/host.js';
import { isStampOf, type NodeOwner } from '../../protocol/node-stamp.js';
import { descriptionToMetadata, metadataToDescription } from '../../protocol/stamp.js';
import { writeToNode } from '../ironic/conflicts.js';
import { asPortPart } from '../parts/inventory.js';
import { resolvePort } from '../parts/match.js';
import { Failure, faultDetails, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';

export type WantedPort = HostPort & Awaited<ReturnType<typeof resolvePort>>;

/** It has no key `muster:server`, so nothing that looks after servers takes the port for theirs. */
function describeOwner({ installation, owner }: NodeOwner): string {
  return metadataToDescription({ 'muster:installation': installation, 'muster:host': owner });
}

export function ownerOfPort({ description }: Port): NodeOwner | undefined {
  const { 'muster:installation': installation, 'muster:host': owner } = descriptionToMetadata(description);
  return installation && owner ? { installation, owner } : undefined;
}

export async function canHavePorts(cloud: Cloud): Promise<boolean> {
  return (await cloud.scope()).projectId !== undefined && (await cloud.has('network'));
}

export async function listOwnPorts(cloud: Cloud, owner: NodeOwner): Promise<Port[]> {
  const ports = (await canHavePorts(cloud)) ? await cloud.network.listProjectPorts() : [];
  return ports.filter((port) => isStampOf(ownerOfPort(port), owner)).sort(byAge);
}

function byAge(a: Port, b: Port): number {
  return `${a.createdAt} ${a.id}` < `${b.createdAt} ${b.id}` ? -1 : 1;
}

export async function resolvePorts(cloud: Cloud, spec: HostSpec): Promise<WantedPort[]> {
  try {
    return await Promise.all(portsOf(spec).map(async (port) => ({ ...port, ...(await resolvePort(cloud, port)) })));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const { reason, message, remedy } = error.cause;
    throw new Failure(reason, message, { remedy: remedy?.replace('server.networks', 'networks') });
  }
}

function suits({ networkId, fixedIps }: Port, wanted: WantedPort): boolean {
  const hasAddress = fixedIps.some(
    ({ address, subnetId }) => (wanted.address ?? address) === address && (wanted.subnetId ?? subnetId) === subnetId,
  );
  return networkId === wanted.networkId && (hasAddress || (wanted.address ?? wanted.subnetId) === undefined);
}

/** The port that serves each wanted port, where there is one. Those that ask for more choose first. */
function assignPorts(wanted: WantedPort[], own: Port[]): Map<WantedPort, Port> {
  const demand = ({ address, subnetId }: WantedPort): number => (address ? 2 : subnetId ? 1 : 0);
  const assigned = new Map<WantedPort, Port>();
  for (const each of [...wanted].sort((a, b) => demand(b) - demand(a))) {
    const port = own.find((candidate) => suits(candidate, each) && ![...assigned.values()].includes(candidate));
    if (port) assigned.set(each, port);
  }
  return assigned;
}

/**
 * Gives an available node the ports that the spec asks for, and no others of the host's. A port that still suits is
 * used again, and so keeps its address. It looks before each create, and removes the twin of a create that came late.
 */
export async function connectNode(cloud: Cloud, spec: HostSpec, node: Node, owner: NodeOwner): Promise<Address[]> {
  const wanted = await resolvePorts(cloud, spec);
  const own = await listOwnPorts(cloud, owner);
  const assigned = assignPorts(wanted, own);
  const kept = [...assigned.values()];
  // A VIF of the host's that is left from an earlier try may be on another NIC than the spec now asks for.
  await detachPorts(cloud, node, own);
  await deletePorts(cloud, own, kept);
  const ports: [WantedPort, Port][] = [];
  for (const each of wanted) ports.push([each, assigned.get(each) ?? (await createPort(cloud, spec, each, owner))]);

  const nics = await cloud.baremetal.listPorts({ nodeUuid: node.uuid });
  const attachments = ports.map(([each, { id }]) => ({ id, nic: chooseNic(spec, wanted, each, nics) }));
  // Ironic must not give away a NIC that a later port names.
  for (const { id, nic } of attachments.sort((a, b) => Number(!a.nic) - Number(!b.nic)))
    await attach(cloud, node, id, nic);
  if (kept.length < wanted.length) {
    await deletePorts(
      cloud,
      await listOwnPorts(cloud, owner),
      ports.map(([, port]) => port),
    );
  }
  return ports.flatMap(([{ network }, { fixedIps }]) =>
    fixedIps.map(({ address }) => ({
      network,
      address,
      version: address.includes(':') ? 6 : 4,
      type: 'fixed' as const,
    })),
  );
}

/** The first port goes to the boot NIC, unless Ironic knows better from a bond or a physical network. */
function chooseNic(spec: HostSpec, all: WantedPort[], port: WantedPort, nics: NodePort[]): NodePort | undefined {
  if (port.mac) return nics.find(({ address }) => address === port.mac);
  const boot = nics.find(({ address }) => address === bootMacOf(spec));
  const isPlain = boot && !boot.portGroupUuid && !boot.physicalNetwork;
  return port === all[0] && isPlain && !all.some(({ mac }) => mac === boot.address) ? boot : undefined;
}

async function createPort(cloud: Cloud, spec: HostSpec, wanted: WantedPort, owner: NodeOwner): Promise<Port> {
  const { networkId, subnetId, address } = wanted;
  const port = { name: spec.name, description: describeOwner(owner), networkId, subnetId, address };
  try {
    return await cloudForWrite(cloud).network.createPort({ ...port, securityGroupIds: [] });
  } catch (error) {
    if (!isServiceError(error, 400, 404, 409)) throw error;
    const remedy = 'Act on what Neutron says, or change networks.';
    const reason = error.kind === 'OverQuota' ? 'QuotaExceeded' : 'AddressFailed';
    throw new Failure(reason, `Neutron refused a port on ${wanted.network}.`, { ...faultDetails(error), remedy });
  }
}

async function attach(cloud: Cloud, node: Node, id: string, nic: NodePort | undefined): Promise<void> {
  try {
    await writeToNode(cloud, node, (ironic) => ironic.attachVif(node.uuid, id, nic?.uuid));
  } catch (error) {
    if (!isServiceError(error, 400)) throw error;
    const remedy = 'Give each of networks a NIC that is free and on its physical network, with mac.';
    const message = `Ironic refused to attach port ${id} to node ${node.uuid}.`;
    throw new Failure('AddressFailed', message, { ...faultDetails(error), remedy });
  }
}

/** Also takes off each VIF whose port is gone, as it would keep its NIC from any other. */
export async function detachPorts(cloud: Cloud, node: Node, ports: Port[]): Promise<void> {
  for (const id of await cloud.baremetal.listVifs(node.uuid)) {
    const isOwnOrGone = ports.some((port) => port.id === id) || !(await cloud.network.getPort(id));
    if (isOwnOrGone) await writeToNode(cloud, node, (ironic) => ironic.detachVif(node.uuid, id));
  }
}

export async function deletePorts(cloud: Cloud, ports: Port[], but: Port[] = []): Promise<void> {
  for (const { id } of ports)
    if (!but.some((port) => port.id === id)) await cloudForWrite(cloud).network.deletePort(id);
}

/** For a machine that goes on running with its ports. */
export async function unstampPorts(cloud: Cloud, ports: Port[]): Promise<Leftover[]> {
  for (const { id } of ports) await cloudForWrite(cloud).network.updatePort(id, { description: '' });
  return ports.map((port) => leftoverOfPort(port));
}

export function leftoverOfPort(port: Port, note?: string): Leftover {
  return { kind: 'port', id: port.id, name: asPortPart(port).name, note };
}

/** A node that is taken over from another installation brings the ports that it was deployed with. */
export async function adoptPorts(cloud: Cloud, former: NodeOwner, owner: NodeOwner): Promise<void> {
  for (const { id } of await listOwnPorts(cloud, former)) {
    await cloudForWrite(cloud).network.updatePort(id, { description: describeOwner(owner) });
  }
}
