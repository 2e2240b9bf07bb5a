// For `muster plan`: what will fail unless the cloud's policy, or something that a member cannot see, allows it.
import type { ServerTemplate } from '../../model/spec.js';
import type { Cloud, Network } from '../../openstack/index.js';
import type { FoundParts } from './resolve.js';

const ROUTER_INTERFACE = /^network:(router_interface|ha_router_replicated_interface)/;

export async function findWarnings(cloud: Cloud, template: ServerTemplate, found: FoundParts): Promise<string[]> {
  const { projectId, roles } = await cloud.scope();
  const {
    networks: [first],
    external,
    zones,
    securityGroups,
    serverGroup,
  } = found;
  const warnings = roles?.includes('admin') ? [] : forAdminsOnly(template, found);

  if (first && external && first.projectId === projectId && !(await mayBeRouted(cloud, first, external))) {
    warnings.push(
      `No router joins network "${first.name}" to "${external.name}", so server.floatingIp cannot be attached until one does.`,
    );
  }
  for (const { name } of zones.filter(({ available }) => !available))
    warnings.push(`Zone "${name}" of server.availabilityZone is down.`);
  for (const { name } of securityGroups.filter((group) => group.projectId !== projectId)) {
    warnings.push(
      `Security group "${name}" of server.securityGroups is another project's, and many clouds take only a project's own.`,
    );
  }
  if (!first && securityGroups.length > 0)
    warnings.push('server.securityGroups has no effect, as server.networks is empty.');
  if (serverGroup?.policy === 'anti-affinity') {
    warnings.push(
      `Server group "${serverGroup.name}" of server.serverGroup is strictly anti-affinity: it needs a hypervisor for each server, and one more for a rollout unless policy.maxUnavailable is set.`,
    );
  }
  return warnings;
}

/** What Nova's default policy keeps from members. */
function forAdminsOnly({ bootVolume }: ServerTemplate, { networks, flavors, zones }: FoundParts): string[] {
  return [
    ...networks
      .filter(isExternalOnly)
      .map(
        ({ name }) =>
          `Network "${name}" of server.networks is external and not shared, and most clouds let only admins boot on it. Use server.floatingIp to take an address from it.`,
      ),
    ...flavors
      .filter(({ diskGb }) => diskGb === 0 && !bootVolume)
      .map(({ name }) => `Flavor ${name} has no disk, and most clouds then need server.bootVolume.`),
    ...zones
      .filter(({ name }) => name.includes(':'))
      .map(({ name }) => `"${name}" of server.availabilityZone names a host, which most clouds let only admins do.`),
  ];
}

export function isExternalOnly({ external, shared }: Network): boolean {
  return external && !shared;
}

/** A router of another project cannot be read, and gets the benefit of the doubt. */
async function mayBeRouted(cloud: Cloud, network: Network, external: Network): Promise<boolean> {
  const [ports, routers] = await Promise.all([cloud.network.listPortsOn(network.id), cloud.network.listRouters()]);
  return ports
    .filter(({ deviceOwner = '' }) => ROUTER_INTERFACE.test(deviceOwner))
    .map(({ deviceId }) => routers.find(({ id }) => id === deviceId))
    .some((router) => !router || router.gatewayNetworkId === external.id);
}
