// For `muster import`: a server's ports, floating IP and security groups.
import type { ServerTemplate } from '../../model/spec.js';
import type { FloatingIp, Port } from '../../openstack/index.js';
import { wasMadeByNova } from '../parts/holders.js';
import { asAddressPart, asPortPart } from '../parts/inventory.js';
import { requireUnstamped } from '../server/import.js';
import type { Draft } from './import-catalog.js';

type Networking = Pick<ServerTemplate, 'networks' | 'floatingIp' | 'securityGroups'>;

export async function describeNetworking(draft: Draft): Promise<Networking> {
  const ports = await listPorts(draft);
  const floatingIp = await pickFloatingIp(draft, ports);
  // A spec's floating IP is for its first network.
  const rankOf = ({ id }: Port): number => (id === floatingIp?.portId ? 0 : 1);
  const networks: Networking['networks'] = [];
  for (const port of ports.toSorted((a, b) => rankOf(a) - rankOf(b))) networks.push(await describePort(draft, port));
  return {
    networks,
    floatingIp: floatingIp && { address: floatingIp.address },
    securityGroups: await describeSecurityGroups(draft, ports),
  };
}

/** In the order of Nova's addresses, which is the nearest that it shows to the order of the interfaces. */
async function listPorts({ cloud, server, notes }: Draft): Promise<Port[]> {
  const ports = (await cloud.has('network')) ? await cloud.network.listPorts({ deviceId: server.id }) : [];
  for (const { id } of ports.filter(({ fixedIps }) => fixedIps.length === 0))
    notes.push(`Port ${id} has no address, and is left out. A replacement would not have it.`);
  const placeOf = ({ fixedIps }: Port): number =>
    server.addresses.findIndex(({ address }) => fixedIps.some((ip) => ip.address === address));
  return ports.filter(({ fixedIps }) => fixedIps.length > 0).sort((a, b) => placeOf(a) - placeOf(b));
}

async function pickFloatingIp({ catalog, server, notes }: Draft, ports: Port[]): Promise<FloatingIp | undefined> {
  const all = ports.length > 0 ? await catalog.floatingIps() : [];
  const [first, ...others] = ports.flatMap(({ id }) => all.filter(({ portId }) => portId === id));
  if (first) requireUnstamped(asAddressPart(first));
  for (const { address } of others)
    notes.push(`A spec has one floating IP, so ${address} is left out. A replacement would not have it.`);
  for (const { address, type } of server.addresses) {
    if (type === 'floating' && !all.some((ip) => ip.address === address))
      notes.push(`Floating IP ${address} is not this project's, and is left out. A replacement would not have it.`);
  }
  return first;
}

async function describePort({ cloud, catalog, server, notes }: Draft, port: Port): Promise<Networking['networks'][0]> {
  const [isNovas, { projectId }] = [wasMadeByNova(port, server), await cloud.scope()];
  if (!isNovas && port.projectId === projectId) {
    requireUnstamped(asPortPart(port));
    return { port: port.id };
  }
  const network = await catalog.network(port.networkId);
  const [shown, address] = [network ?? port.networkId, port.fixedIps[0]?.address];
  if (network === undefined)
    notes.push(`Network ${shown} is not open to this project. Name another before a replacement.`);
  else if (!isNovas) notes.push(`Port ${port.id} is another project's, so a replacement would get a new port.`);
  else {
    const mayChoose = (await catalog.networkOwner(port.networkId)) === projectId;
    notes.push(
      `Nova deletes the port on ${shown} with the server. For a replacement to keep its address, ` +
        `write {network: ${shown}, fixedIp: ${address}} when you apply with --replace.` +
        (mayChoose ? '' : " That needs an admin's role, as the network is another project's."),
    );
  }
  return shown;
}

async function describeSecurityGroups({ catalog, notes }: Draft, ports: Port[]): Promise<string[] | undefined> {
  const leaveOut = (why: string): undefined =>
    void notes.push(`${why}, so securityGroups is left out. A replacement's new ports would get the default group.`);
  const sets = new Set(ports.map(({ securityGroupIds }) => securityGroupIds.toSorted().join()));
  if (sets.size > 1) return leaveOut('Its ports differ in their security groups');
  const [port] = ports;
  if (!port) return undefined;
  if (port.securityGroupIds.length === 0) return leaveOut('It has no security group');
  const groups = await Promise.all(port.securityGroupIds.map((id) => catalog.securityGroup(id)));
  const found = groups.filter((group) => group !== undefined);
  return found.length === groups.length ? found.sort() : leaveOut('This project cannot see one of its security groups');
}
