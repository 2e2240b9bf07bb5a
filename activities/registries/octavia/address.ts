import type { Balancer, Cloud } from '../../../openstack/index.js';
import { Failure } from '../../support/failures.js';
import type { RegistryCall } from '../driver.js';

/**
 * The fixed address that is nearest to the balancer's own: on its subnet, else on its network, else of its IP version.
 * Of equals it takes the server's first. Given the subnet, Octavia plugs the balancer into a network that it lacks.
 */
export async function chooseAddress(
  cloud: Cloud,
  { server, stamp }: RegistryCall,
  { vipAddress = '', vipSubnetId, vipNetworkId }: Balancer,
): Promise<{ address: string; subnetId?: string }> {
  const ports = await cloud.network.listPorts({ deviceId: server.id });
  const onPorts = ports.flatMap(({ networkId, fixedIps }) => fixedIps.map((ip) => ({ ...ip, networkId })));
  const shown = server.addresses.flatMap(({ address }) => onPorts.filter((ip) => ip.address === address));
  // Nova can show a new server's addresses late.
  const fixed = server.addresses.length > 0 ? shown : onPorts;
  const sameVersion = fixed.filter(({ address }) => address.includes(':') === vipAddress.includes(':'));
  const chosen =
    fixed.find(({ subnetId }) => subnetId === vipSubnetId) ??
    sameVersion.find(({ networkId }) => networkId === vipNetworkId) ??
    sameVersion[0] ??
    fixed[0];
  if (chosen) return { address: chosen.address, subnetId: chosen.subnetId };
  throw new Failure('RegistrationFailed', `Server ${stamp.server} has no fixed address to give the load balancer.`, {
    remedy: 'Put a network that the load balancer can reach in server.networks.',
    repeat: 'call',
    needsPerson: true,
  });
}
