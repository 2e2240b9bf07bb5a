import { z } from 'zod';
import { isTrue } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { created, NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { newResource as newNeutronResource } from '../neutron/new-resource.js';
import { storePort } from '../neutron/ports.js';
import { insert, type State } from '../state.js';
import type { Balancer, ProvisioningStatus } from './records.js';
import {
  find,
  label,
  listOfProject,
  listenersOf,
  newResource,
  poolsOf,
  references,
  requireAccess,
} from './resources.js';
import { beginChange } from './worker.js';

const labels = z.object({ name: label, tags: z.array(label) }).partial();
const newBalancer = labels.extend({ vip_subnet_id: z.guid() });

const balancerView = (state: State, row: Balancer) => ({ ...row, pools: references(poolsOf(state, row.id)) });

export const findBalancer = (call: Call, id: string): Balancer => find(call, call.state.balancers, 'Load Balancer', id);

function requireStatus({ id, provisioning_status: status }: Balancer, ...allowed: ProvisioningStatus[]): void {
  if (!allowed.includes(status)) refuse(409, `Invalid state ${status} of loadbalancer resource ${id}`);
}

function create(call: Call): Reply {
  const { cloud, state, caller } = call;
  const { name, tags, vip_subnet_id } = parse(z.object({ loadbalancer: newBalancer }), call.body).loadbalancer;
  requireAccess(call, caller.projectId);
  const network =
    state.networks.get(state.subnets.get(vip_subnet_id)?.network_id ?? '') ??
    refuse(400, `Subnet ${vip_subnet_id} not found.`);
  const base = newResource(call, caller.projectId, name, tags);
  const port = storePort(cloud, newNeutronResource(cloud, caller.projectId), network, {
    name: `octavia-lb-${base.id}`,
  });
  Object.assign(port, { device_owner: 'Octavia', device_id: `lb-${base.id}` });
  const vip = { vip_address: port.fixed_ips[0]?.ip_address ?? '', vip_port_id: port.id, vip_network_id: network.id };
  const balancer = insert(state.balancers, { ...base, ...vip, vip_subnet_id });
  beginChange(cloud, balancer, 'PENDING_CREATE');
  return created({ loadbalancer: balancerView(state, balancer) });
}

export const balancerRoutes: Routes = {
  'POST /v2/lbaas/loadbalancers': create,
  'GET /v2/lbaas/loadbalancers': (call) =>
    listOfProject(call, 'loadbalancers', call.state.balancers, (row) => balancerView(call.state, row)),
  'GET /v2/lbaas/loadbalancers/:id': (call, id) =>
    ok({ loadbalancer: balancerView(call.state, findBalancer(call, id)) }),
  'PUT /v2/lbaas/loadbalancers/:id': (call, id) => {
    const balancer = findBalancer(call, id);
    const changes = parse(z.object({ loadbalancer: labels }), call.body).loadbalancer;
    requireStatus(balancer, 'ACTIVE');
    beginChange(call.cloud, Object.assign(balancer, changes), 'PENDING_UPDATE');
    return ok({ loadbalancer: balancerView(call.state, balancer) });
  },
  'DELETE /v2/lbaas/loadbalancers/:id': (call, id) => {
    const balancer = findBalancer(call, id);
    if (!isTrue(call.query.get('cascade')) && listenersOf(call.state, id).length > 0) {
      refuse(400, `Validation failure: Cannot delete Load Balancer ${id} - it has children`);
    }
    requireStatus(balancer, 'ACTIVE', 'ERROR');
    beginChange(call.cloud, balancer, 'PENDING_DELETE');
    return NO_CONTENT;
  },
};
