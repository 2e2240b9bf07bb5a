import { z } from 'zod';
import { parse, refuse } from '../http/errors.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { insert, where, type State } from '../state.js';
import { denyByPolicy, findVisible, type Collection } from './collection.js';
import type { Network, Resource, Subnet } from './records.js';

const networkFields = z.object({
  name: z.string().default(''),
  shared: z.boolean().default(false),
  'router:external': z.boolean().default(false),
  port_security_enabled: z.boolean().default(true),
});
const subnetFields = z.object({
  name: z.string().default(''),
  network_id: z.guid(),
  ip_version: z.literal([4, 6]),
  cidr: z.union([z.cidrv4(), z.cidrv6()]),
});

export function storeNetwork(state: State, base: Resource, fields: z.input<typeof networkFields>): Network {
  return insert(state.networks, { ...base, ...networkFields.parse(fields), status: 'ACTIVE', subnets: [] });
}

export function storeSubnet(state: State, base: Resource, network: Network, name: string, cidr: string): Subnet {
  network.subnets.push(base.id);
  const internal = { routed: false, cursor: 0, taken: {} };
  return insert(state.subnets, {
    ...base,
    name,
    network_id: network.id,
    ip_version: cidr.includes(':') ? 6 : 4,
    cidr,
    internal,
  });
}

export const networks: Collection<Network> = {
  kind: 'network',
  label: 'Network',
  errorPrefix: 'Network',
  isShared: (_state, network) => network.shared || network['router:external'],
  create({ state, caller }, base, input) {
    const fields = parse(networkFields, input);
    for (const key of ['shared', 'router:external'] as const) {
      if (fields[key] && !isAdmin(caller)) denyByPolicy(`(rule:create_network and rule:create_network:${key})`);
    }
    return storeNetwork(state, base, fields);
  },
  remove({ state }, { id, subnets }) {
    if (where(state.ports, (port) => port.network_id === id).length > 0) {
      const message = `Unable to complete operation on network ${id}. There are one or more ports still in use on the network.`;
      refuse(409, message, 'NetworkInUse');
    }
    for (const subnet of subnets) state.subnets.delete(subnet);
    state.networks.delete(id);
  },
};

export const subnets: Collection<Subnet> = {
  kind: 'subnet',
  label: 'Subnet',
  errorPrefix: 'Subnet',
  isShared: (state, subnet) => state.networks.get(subnet.network_id)?.shared ?? false,
  create(call, base, input) {
    const { network_id, name, cidr } = parse(subnetFields, input);
    const network = findVisible(call, networks, network_id);
    if (!mayManage(call.caller, network.project_id)) denyByPolicy('rule:create_subnet');
    return storeSubnet(call.state, base, network, name, cidr);
  },
  remove(call, { id, network_id, internal }) {
    if (Object.keys(internal.taken).length > 0) {
      const message = `Unable to complete operation on subnet ${id}: One or more ports have an IP allocation from this subnet.`;
      refuse(409, message, 'SubnetInUse');
    }
    const network = findVisible(call, networks, network_id);
    network.subnets = network.subnets.filter((other) => other !== id);
    call.state.subnets.delete(id);
  },
};
