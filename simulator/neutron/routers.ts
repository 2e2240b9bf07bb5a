import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ok } from '../http/reply.js';
import { insert, where, type State } from '../state.js';
import { findVisible, type Collection } from './collection.js';
import { networks, subnets } from './networks.js';
import { newResource } from './new-resource.js';
import { removePort, storePort } from './ports.js';
import type { Port, Router, Subnet } from './records.js';

const INTERFACE = 'network:router_interface';

const routerFields = z.object({
  name: z.string().default(''),
  external_gateway_info: z.object({ network_id: z.guid() }).nullable().default(null),
});

function interfacesOn(state: State, subnetId: string): Port[] {
  return where(state.ports, (port) => port.device_owner === INTERFACE && port.fixed_ips[0]?.subnet_id === subnetId);
}

/** The seeded subnet is routed without a router, as members cannot see the lab's either. */
export function isRouted(state: State, subnetId: string, externalId: string): boolean {
  const leadsOut = ({ device_id }: Port): boolean =>
    state.routers.get(device_id)?.external_gateway_info?.network_id === externalId;
  return state.subnets.get(subnetId)?.internal.routed === true || interfacesOn(state, subnetId).some(leadsOut);
}

export const routers: Collection<Router> = {
  kind: 'router',
  label: 'Router',
  errorPrefix: 'Router',
  create: ({ state }, base, input) => insert(state.routers, { ...base, ...parse(routerFields, input) }),
  remove({ state }, { id }) {
    if (where(state.ports, ({ device_id }) => device_id === id).length > 0)
      refuse(409, `Router ${id} still has ports`, 'RouterInUse');
    state.routers.delete(id);
  },
};

function namedSubnet(call: Call): Subnet {
  return findVisible(call, subnets, parse(z.object({ subnet_id: z.guid() }), call.body).subnet_id);
}

export const routerInterfaceRoutes: Routes = {
  'PUT /v2.0/routers/:id/add_router_interface': (call, id) => {
    const [router, subnet] = [findVisible(call, routers, id), namedSubnet(call)];
    const network = findVisible(call, networks, subnet.network_id);
    const port = storePort(call.cloud, newResource(call.cloud, router.project_id), network, { groupIds: [] });
    Object.assign(port, { device_id: id, device_owner: INTERFACE });
    return ok({ id, port_id: port.id, subnet_id: subnet.id });
  },
  'PUT /v2.0/routers/:id/remove_router_interface': (call, id) => {
    const [router, subnet] = [findVisible(call, routers, id), namedSubnet(call)];
    const port = interfacesOn(call.state, subnet.id).find(({ device_id }) => device_id === router.id);
    if (!port) refuse(404, `Router ${id} has no interface on subnet ${subnet.id}`, 'RouterInterfaceNotFoundForSubnet');
    removePort(call.state, port);
    return ok({ id, port_id: port.id, subnet_id: subnet.id });
  },
};
