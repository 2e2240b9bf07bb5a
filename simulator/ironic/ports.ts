import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { timestamp } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { created, NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { where } from '../state.js';
import { findNode, maySee, requireOwningAdmin, whenUnlocked } from './access.js';
import type { BaremetalPort } from './records.js';
import { listed, resourceView } from './views.js';

const newPort = z.object({
  uuid: z.guid().default(randomUUID),
  node_uuid: z.guid(),
  address: z.string().toLowerCase().pipe(z.mac()),
  pxe_enabled: z.boolean().default(true),
  extra: z.record(z.string(), z.unknown()).default({}),
});

function isVisible({ state, caller }: Call, port: BaremetalPort): boolean {
  const node = state.nodes.get(port.node_uuid);
  return node !== undefined && maySee(caller, node);
}

function find(call: Call, uuid: string): BaremetalPort {
  const port = call.state.baremetalPorts.get(uuid);
  return port && isVisible(call, port) ? port : refuse(404, `Port ${uuid} could not be found.`);
}

/** An empty filter is ignored, so the list then has every port. */
function list(call: Call, ident = call.query.get('node') ?? call.query.get('node_uuid')): Reply {
  const nodeUuid = ident && findNode(call, ident).uuid;
  const address = call.query.get('address')?.toLowerCase();
  const ports = where(
    call.state.baremetalPorts,
    (port) =>
      isVisible(call, port) && (!nodeUuid || port.node_uuid === nodeUuid) && (!address || port.address === address),
  );
  return listed(call, 'ports', ports, ['uuid', 'address']);
}

function create(call: Call): Promise<Reply> {
  const { baremetalPorts, nodes } = call.state;
  const port = { ...parse(newPort, call.body), internal_info: {}, created_at: timestamp(call.cloud.now, '+00:00') };
  requireOwningAdmin(call, nodes.get(port.node_uuid), 'port:create');
  if (!nodes.has(port.node_uuid)) refuse(400, `Node ${port.node_uuid} could not be found.`);
  return whenUnlocked(call, port.node_uuid, () => {
    if (where(baremetalPorts, ({ address }) => address === port.address).length > 0) {
      refuse(409, `A port with MAC address ${port.address} already exists.`);
    }
    if (baremetalPorts.has(port.uuid)) refuse(409, `A port with UUID ${port.uuid} already exists.`);
    baremetalPorts.set(port.uuid, port);
    return created(resourceView(call, 'ports', port));
  });
}

export const portRoutes: Routes = {
  'GET /v1/ports': list,
  'GET /v1/ports/detail': list,
  'GET /v1/nodes/:node/ports': list,
  'GET /v1/nodes/:node/ports/detail': list,
  'GET /v1/ports/:port': (call, uuid) => ok(resourceView(call, 'ports', find(call, uuid))),
  'POST /v1/ports': create,
  'DELETE /v1/ports/:port': (call, uuid) => {
    const port = find(call, uuid);
    requireOwningAdmin(call, call.state.nodes.get(port.node_uuid), 'port:delete');
    return whenUnlocked(call, port.node_uuid, ({ maintenance }) => {
      const vif = port.internal_info.tenant_vif_port_id;
      if (vif && !maintenance)
        refuse(409, `Cannot delete the port ${uuid} as it is bound to VIF ${vif} for tenant use.`);
      call.state.baremetalPorts.delete(uuid);
      return NO_CONTENT;
    });
  },
};
