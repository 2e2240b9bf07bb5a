/** What the `flat` network interface does to Neutron's ports. With `noop`, a node has no VIFs and none of this happens. */
import { randomMac } from '../neutron/ports.js';
import { where, type State } from '../state.js';
import type { BaremetalNode, BaremetalPort } from './records.js';
import { fail } from './step-failure.js';

export interface Vif {
  /** The Neutron port's. */
  id: string;
  nic: BaremetalPort;
}

export const isFlat = (node: BaremetalNode): boolean => node.network_interface === 'flat';

export function nicsOf(state: State, { uuid }: BaremetalNode): BaremetalPort[] {
  return where(state.baremetalPorts, ({ node_uuid }) => node_uuid === uuid);
}

export function vifsOf(state: State, node: BaremetalNode): Vif[] {
  if (!isFlat(node)) return [];
  return nicsOf(state, node).flatMap((nic) => {
    const id = nic.internal_info.tenant_vif_port_id;
    return id ? [{ id, nic }] : [];
  });
}

export function bindVif(state: State, { id, nic }: Vif): void {
  const port =
    state.ports.get(id) ?? fail(`Unable to set binding:host_id for neutron port ${id}. Error: No Port found for ${id}`);
  Object.assign(port, { status: 'ACTIVE', mac_address: nic.address });
}

/** Only unbinding frees the machine's MAC address on the network. Detaching alone does not. */
export function unbindVif(state: State, { id }: Vif): void {
  Object.assign(state.ports.get(id) ?? {}, { status: 'DOWN', mac_address: randomMac() });
}

export function forgetVif({ nic }: Vif): void {
  delete nic.internal_info.tenant_vif_port_id;
}

/** The ports on the cleaning network, which come and go, are not simulated. */
export function prepareCleaningNetwork(state: State, node: BaremetalNode): void {
  if (isFlat(node) && !nicsOf(state, node).some((nic) => nic.pxe_enabled)) {
    fail(`No available PXE-enabled ports on node ${node.uuid}.`);
  }
}

export function prepareDeployNetwork(state: State, node: BaremetalNode): void {
  const vifs = vifsOf(state, node);
  if (isFlat(node) && vifs.length === 0) {
    fail(`No VIFs found for node ${node.uuid} when attempting to update DHCP BOOT options.`);
  }
  for (const vif of vifs) bindVif(state, vif);
}
