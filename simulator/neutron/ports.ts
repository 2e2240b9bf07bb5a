import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Cloud } from '../cloud.js';
import { parse, refuse } from '../http/errors.js';
import { mayManage } from '../keystone/records.js';
import { insert, where, type State } from '../state.js';
import { releaseAddress, takeAddress, takeFreeAddress } from './addresses.js';
import { denyByPolicy, findVisible, type Collection } from './collection.js';
import { networks } from './networks.js';
import type { Network, Port, Resource } from './records.js';
import { defaultGroup, securityGroups } from './security-groups.js';

const portFields = z.object({
  network_id: z.guid(),
  name: z.string().optional(),
  mac_address: z.mac().optional(),
  fixed_ips: z.array(z.object({ ip_address: z.ipv4().optional() })).optional(),
  security_groups: z.array(z.string()).optional(),
});

interface PortChoices {
  name?: string;
  mac?: string;
  address?: string;
  groupIds?: string[];
}

export function storePort(cloud: Cloud, base: Resource, network: Network, choices: PortChoices): Port {
  const { state } = cloud;
  const { address } = choices;
  const fixedIp = (): Port['fixed_ips'][number] =>
    address ? takeAddress(state, network, address) : takeFreeAddress(state, network);
  return insert(state.ports, {
    ...base,
    name: choices.name ?? '',
    network_id: network.id,
    status: 'DOWN',
    mac_address: choices.mac ?? `fa:16:3e${randomBytes(3).toString('hex').replace(/../g, ':$&')}`,
    fixed_ips: network.subnets.length > 0 ? [fixedIp()] : [],
    device_id: '',
    device_owner: '',
    security_groups: choices.groupIds ?? [defaultGroup(cloud, base.project_id).id],
  });
}

/** The port's floating IPs are detached, but stay allocated. */
export function removePort(state: State, port: Port): void {
  for (const { ip_address } of port.fixed_ips) releaseAddress(state, port.network_id, ip_address);
  for (const floatingIp of where(state.floatingIps, ({ port_id }) => port_id === port.id)) {
    floatingIp.port_id = floatingIp.fixed_ip_address = null;
  }
  state.ports.delete(port.id);
}

export const ports: Collection<Port> = {
  kind: 'port',
  label: 'Port',
  errorPrefix: 'Port',
  create(call, base, input) {
    const fields = parse(portFields, input);
    const network = findVisible(call, networks, fields.network_id);
    const mac = fields.mac_address?.toLowerCase();
    const address = fields.fixed_ips?.[0]?.ip_address;
    if ((mac ?? address) && !mayManage(call.caller, network.project_id)) {
      denyByPolicy(`(rule:create_port and rule:create_port:${mac ? 'mac_address' : 'fixed_ips'})`);
    }
    if (where(call.state.ports, (port) => port.network_id === network.id && port.mac_address === mac).length > 0) {
      const message = `Unable to complete operation for network ${network.id}. The mac address ${mac} is in use.`;
      refuse(409, message, 'MacAddressInUse');
    }
    const groupIds = fields.security_groups?.map((id) => findVisible(call, securityGroups, id).id);
    return storePort(call.cloud, base, network, { name: fields.name, mac, address, groupIds });
  },
  remove: ({ state }, port) => removePort(state, port),
};
