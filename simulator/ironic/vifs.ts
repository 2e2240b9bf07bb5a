import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { NO_CONTENT, ok } from '../http/reply.js';
import { mayManage } from '../keystone/records.js';
import { where } from '../state.js';
import { findNode, whenUnlocked } from './access.js';
import { bindVif, forgetVif, isFlat, nicsOf, unbindVif, vifsOf, type Vif } from './flat-network.js';
import type { BaremetalNode } from './records.js';

const attachment = z.object({ id: z.string(), port_uuid: z.guid().optional() });

/** Whatever Neutron objects to, Ironic answers 500 with the same words. */
function giveAddress({ state, caller }: Call, { id, nic: { address } }: Vif): void {
  const port = state.ports.get(id);
  const holders = where(state.ports, (other) => other.network_id === port?.network_id && other.mac_address === address);
  if (!port || !mayManage(caller, port.project_id) || holders.some((holder) => holder !== port)) {
    refuse(
      500,
      `Unable to attach VIF ${id} because Ironic can not update Neutron port ${id} MAC address to match physical MAC address ${address}`,
    );
  }
  port.mac_address = address;
}

function attach(call: Call, node: BaremetalNode, { id, port_uuid }: z.infer<typeof attachment>): void {
  const nics = nicsOf(call.state, node).filter(({ uuid }) => uuid === (port_uuid ?? uuid));
  const holder = nics.find((nic) => nic.internal_info.tenant_vif_port_id === id);
  if (holder) refuse(409, `Unable to attach VIF because VIF ${id} is already attached to Ironic Port ${holder.uuid}`);
  const free = nics.filter((nic) => !nic.internal_info.tenant_vif_port_id);
  const nic = free.find((each) => each.pxe_enabled) ?? free[0];
  if (!nic) refuse(400, `Unable to attach VIF ${id}, not enough free physical ports.`);
  giveAddress(call, { id, nic });
  nic.internal_info.tenant_vif_port_id = id;
  if (node.provision_state === 'active') bindVif(call.state, { id, nic });
}

function detach({ state }: Call, node: BaremetalNode, id: string): void {
  const vif = vifsOf(state, node).find((each) => each.id === id);
  if (!vif) refuse(400, `Unable to detach VIF ${id} from node ${node.uuid} because it is not attached to it.`);
  forgetVif(vif);
  if (node.provision_state === 'active') unbindVif(state, vif);
}

/** The `noop` interface agrees to everything, and keeps nothing. */
export const vifRoutes: Routes = {
  'GET /v1/nodes/:node/vifs': (call, ident) =>
    ok({ vifs: vifsOf(call.state, findNode(call, ident)).map(({ id }) => ({ id })) }),
  'POST /v1/nodes/:node/vifs': (call, ident) => {
    const wanted = parse(attachment, call.body);
    return whenUnlocked(call, ident, (node) => {
      if (isFlat(node)) attach(call, node, wanted);
      return NO_CONTENT;
    });
  },
  'DELETE /v1/nodes/:node/vifs/:vif': (call, ident, id) =>
    whenUnlocked(call, ident, (node) => {
      if (isFlat(node)) detach(call, node, id);
      return NO_CONTENT;
    }),
};
