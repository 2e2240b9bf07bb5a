import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Cloud } from '../cloud.js';
import type { Call } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { mayManage } from '../keystone/records.js';
import { insert, where, type State } from '../state.js';
import { releaseAddress, takeAddresses } from './addresses.js';
import { denyByPolicy, findVisible, type Collection } from './collection.js';
import { networks } from './networks.js';
import type { FixedIp, Network, Port, Resource } from './records.js';
import { defaultGroup, securityGroups } from './security-groups.js';

const securityFields = z.object({ security_groups: z.array(z.string()), port_security_enabled: z.boolean() }).partial();
const portFields = securityFields.extend({
  network_id: z.guid(),
  name: z.string().optional(),
  mac_address: z.mac().optional(),
  fixed_ips: z.array(z.object({ ip_address: z.ipv4(), subnet_id: z.guid() }).partial()).optional(),
});

interface PortChoices {
  name?: string;
  mac?: string;
  /** By default, any one address. */
  fixedIps?: Partial<FixedIp>[];
  portSecurity?: boolean;
  groupIds?: string[];
}

export function randomMac(): string {
  return `fa:16:3e${randomBytes(3).toString('hex').replace(/../g, ':$&')}`;
}

export function storePort(cloud: Cloud, base: Resource, network: Network, choices: PortChoices): Port {
  const { state } = cloud;
  const { fixedIps = network.subnets.length > 0 ? [{}] : [], portSecurity = network.port_security_enabled ?? true } =
    choices;
  return insert(state.ports, {
    ...base,
    name: choices.name ?? '',
    network_id: network.id,
    status: 'DOWN',
    mac_address: choices.mac ?? randomMac(),
    fixed_ips: takeAddresses(state, network, fixedIps),
    device_id: '',
    device_owner: '',
    security_groups: choices.groupIds ?? (portSecurity ? [defaultGroup(cloud, base.project_id).id] : []),
    port_security_enabled: portSecurity,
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

function findGroups(call: Call, ids: string[] | undefined, portSecurity: boolean): string[] | undefined {
  if (ids?.length && !portSecurity) {
    const message = 'Port security must be enabled and port must have an IP address in order to use security groups.';
    refuse(400, message, 'PortSecurityAndIPRequiredForSecurityGroups');
  }
  return ids && [...new Set(ids)].map((id) => findVisible(call, securityGroups, id).id);
}

/** Refuses the fields that only the network's owner may give. */
function requireOwner({ caller }: Call, network: Network, action: string, fields: Record<string, unknown>): void {
  const given = Object.keys(fields).find((key) => fields[key] !== undefined);
  if (given && !mayManage(caller, network.project_id)) denyByPolicy(`(rule:${action} and rule:${action}:${given})`);
}

export const ports: Collection<Port> = {
  kind: 'port',
  label: 'Port',
  errorPrefix: 'Port',
  create(call, base, input) {
    const fields = parse(portFields, input);
    const network = findVisible(call, networks, fields.network_id);
    const mac = fields.mac_address?.toLowerCase();
    const { name, fixed_ips: fixedIps, port_security_enabled } = fields;
    const address = fixedIps?.find(({ ip_address }) => ip_address);
    requireOwner(call, network, 'create_port', { mac_address: mac, fixed_ips: address, port_security_enabled });
    if (where(call.state.ports, (port) => port.network_id === network.id && port.mac_address === mac).length > 0) {
      const message = `Unable to complete operation for network ${network.id}. The mac address ${mac} is in use.`;
      refuse(409, message, 'MacAddressInUse');
    }
    const portSecurity = port_security_enabled ?? network.port_security_enabled ?? true;
    const groupIds = findGroups(call, fields.security_groups, portSecurity);
    return storePort(call.cloud, base, network, { name, mac, fixedIps, portSecurity, groupIds });
  },
  update(call, port, input) {
    const { security_groups, port_security_enabled } = parse(securityFields, input);
    requireOwner(call, findVisible(call, networks, port.network_id), 'update_port', { port_security_enabled });
    const portSecurity = port_security_enabled ?? port.port_security_enabled;
    const groupIds = findGroups(call, security_groups, portSecurity) ?? port.security_groups;
    if (!portSecurity && groupIds.length > 0) {
      const message =
        'Port has security group associated. Cannot disable port security or IP address until security group is removed.';
      refuse(409, message, 'PortSecurityPortHasSecurityGroup');
    }
    Object.assign(port, { security_groups: groupIds, port_security_enabled: portSecurity });
  },
  remove: ({ state }, port) => removePort(state, port),
};
