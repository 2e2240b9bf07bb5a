import { z } from 'zod';
import { pick } from '../formats.js';
import type { Call } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { insert, where } from '../state.js';
import { releaseAddress, takeFreeAddress } from './addresses.js';
import { findVisible, type Collection } from './collection.js';
import { networks } from './networks.js';
import { ports } from './ports.js';
import type { FloatingIp } from './records.js';
import { isRouted } from './routers.js';

const target = z.object({ port_id: z.guid().nullish() });

type Binding = Pick<FloatingIp, 'port_id' | 'fixed_ip_address'>;

/** A floating IP that is bound to another port simply moves. But a port may have only one floating IP. */
function bindingTo(call: Call, portId: string | null | undefined, id: string, networkId: string): Binding {
  if (!portId) return { port_id: null, fixed_ip_address: null };
  const [fixed] = findVisible(call, ports, portId).fixed_ips;
  if (!fixed)
    refuse(
      400,
      `Bad floatingip request: Cannot add floating IP to port ${portId} that has no fixed IPv4 addresses.`,
      'BadRequest',
    );
  if (!isRouted(call.state, fixed.subnet_id, networkId)) {
    refuse(
      404,
      `External network ${networkId} is not reachable from subnet ${fixed.subnet_id}.  Therefore, cannot associate Port ${portId} with a Floating IP.`,
      'ExternalGatewayForFloatingIPNotFound',
    );
  }
  if (where(call.state.floatingIps, (other) => other.port_id === portId && other.id !== id).length > 0) {
    refuse(
      409,
      `Cannot associate floating IP (${id}) with port ${portId} using fixed IP ${fixed.ip_address}, as that fixed IP already has a floating IP on external network ${networkId}.`,
      'FloatingIPPortAlreadyAssociated',
    );
  }
  return { port_id: portId, fixed_ip_address: fixed.ip_address };
}

export const floatingIps: Collection<FloatingIp> = {
  kind: 'floatingip',
  label: 'Floating IP',
  errorPrefix: 'FloatingIP',
  derived(state, { port_id }) {
    const port = state.ports.get(port_id ?? '');
    return { port_details: port ? pick(port, ['network_id', 'mac_address', 'device_id', 'device_owner']) : null };
  },
  create(call, base, input) {
    const { floating_network_id, port_id } = parse(target.extend({ floating_network_id: z.guid() }), input);
    const network = findVisible(call, networks, floating_network_id);
    if (!network['router:external']) {
      refuse(400, `Bad floatingip request: Network ${network.id} is not a valid external network.`, 'BadRequest');
    }
    return insert(call.state.floatingIps, {
      ...base,
      ...bindingTo(call, port_id, base.id, network.id),
      floating_network_id,
      floating_ip_address: takeFreeAddress(call.state, network).ip_address,
      status: 'DOWN',
    });
  },
  update(call, floatingIp, input) {
    const { port_id } = parse(target, input);
    if (port_id === undefined) return;
    Object.assign(floatingIp, bindingTo(call, port_id, floatingIp.id, floatingIp.floating_network_id));
  },
  remove({ state }, floatingIp) {
    releaseAddress(state, floatingIp.floating_network_id, floatingIp.floating_ip_address);
    state.floatingIps.delete(floatingIp.id);
  },
};
