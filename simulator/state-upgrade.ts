import { DEFAULT_VOLUME_ZONE } from './cinder/records.js';
import { fillInterfaces } from './ironic/drivers.js';
import { unknownHardware } from './ironic/records.js';
import { nextDevice, ROOT_DEVICE } from './nova/disks.js';
import { seedHosts } from './nova/hosts.js';
import { DEFAULT_ZONE } from './nova/records.js';
import type { State } from './state.js';

/** Fills in what a state that was saved by an earlier release lacks. */
export function upgrade(state: State): State {
  if (state.computeHosts.size === 0) addZones(state);
  addHardware(state);
  return state;
}

function addHardware({ nodes, baremetalPorts }: State): void {
  for (const node of nodes.values()) {
    Object.assign(node, { ...unknownHardware(), ...node });
    node.retired_reason ??= null;
    fillInterfaces(node);
  }
  for (const port of baremetalPorts.values()) port.internal_info ??= {};
}

function addZones(state: State): void {
  seedHosts(state);
  for (const volume of state.volumes.values()) volume.zone = DEFAULT_VOLUME_ZONE;
  for (const server of [...state.servers.values(), ...state.deletedServers.values()]) {
    server.zone = DEFAULT_ZONE;
    for (const [index, disk] of server.disks.entries()) {
      disk.device = index === 0 && !server.imageId ? ROOT_DEVICE : nextDevice(server.disks);
      Object.assign(state.volumes.get(disk.volumeId ?? '') ?? {}, { device: disk.device });
    }
  }
  for (const port of state.ports.values()) {
    port.port_security_enabled = state.networks.get(port.network_id)?.port_security_enabled ?? true;
  }
}
