// What dooms a build on every cloud, although each name in the template stands for something.
import type { ServerTemplate } from '../../model/spec.js';
import type { Cloud, Network } from '../../openstack/index.js';
import { Failure } from '../support/failures.js';

function refuse(message: string, remedy: string): never {
  throw new Failure('InvalidRequest', message, { remedy });
}

export function checkNetworks({ securityGroups = [] }: ServerTemplate, networks: Network[]): void {
  for (const { name, subnetIds, portSecurity } of networks) {
    if (subnetIds.length === 0)
      refuse(`Network "${name}" has no subnet.`, 'Give it one, or name another in server.networks.');
    if (portSecurity || securityGroups.length === 0) continue;
    refuse(
      `Network "${name}" has port security off, so Nova cannot apply security groups to the server.`,
      'Leave out server.securityGroups, or turn port security on for the network.',
    );
  }
}

/** Neutron maps a floating IP from an IPv4 subnet to an IPv4 subnet. */
export async function checkFloatingIp(cloud: Cloud, inner: Network, external: Network): Promise<void> {
  const sides = [
    [inner, 'first in server.networks'],
    [external, 'in server.floatingIp.network'],
  ] as const;
  for (const [{ id, name, subnetIds }, where] of sides) {
    const visible = await cloud.network.listSubnets(id);
    if (visible.length < subnetIds.length || visible.some(({ ipVersion }) => ipVersion === 4)) continue;
    refuse(
      `Network "${name}" has no IPv4 subnet, which a floating IP needs.`,
      `Name another network ${where}, or leave out server.floatingIp.`,
    );
  }
}

export async function checkMetadata(cloud: Cloud, { metadata = {} }: ServerTemplate, inPool: boolean): Promise<void> {
  const count = Object.keys(metadata).length;
  const limit = count > 0 ? (await cloud.compute.sizeLimits()).metadataItems : null;
  const stampCount = inPool ? 5 : 4;
  if (limit === null || count + stampCount <= limit) return;
  refuse(
    `The project allows a server ${limit} metadata items. The spec has ${count}, and Muster's stamp takes ${stampCount}.`,
    'Shorten server.metadata, or have the metadata_items quota raised.',
  );
}

export async function checkHasCinder(cloud: Cloud, key: 'bootVolume' | 'volumes'): Promise<void> {
  if (!(await cloud.has('volume'))) refuse(`Cloud ${cloud.name} has no volume service.`, `Leave out server.${key}.`);
}
