// Finds the ports, volumes and floating IPs that a template only names.
import type { Cloud, Port } from '../../openstack/index.js';
import { listAllVolumes } from '../server/cinder.js';
import { listAllFloatingIps } from '../server/steps/floating-ip.js';
import { Failure } from '../support/failures.js';
import { byIdOrName, requireExactlyOne } from '../template/names.js';
import { asAddressPart, asVolumePart, type CloudPart } from './inventory.js';

const NOT_VISIBLE = " Another project's cannot be used.";

export async function findNamedPort(cloud: Cloud, name: string): Promise<Port> {
  const port = requireExactlyOne(await cloud.network.findPorts(name), 'networks.port', name, NOT_VISIBLE);
  // The owner of a network, and an admin, see other projects' ports.
  if (port.projectId === (await cloud.scope()).projectId) return port;
  throw new Failure('PartNotFound', `Port ${port.id} belongs to project ${port.projectId}.`);
}

export async function findNamedVolume(cloud: Cloud, name: string): Promise<CloudPart> {
  const matches = byIdOrName(await listAllVolumes(cloud), name);
  return asVolumePart(requireExactlyOne(matches, 'volumes.volume', name, NOT_VISIBLE));
}

export async function findNamedAddress(cloud: Cloud, address: string): Promise<CloudPart> {
  const matches = (await listAllFloatingIps(cloud)).filter((each) => each.address === address);
  return asAddressPart(requireExactlyOne(matches, 'floatingIp.address', address, NOT_VISIBLE));
}
