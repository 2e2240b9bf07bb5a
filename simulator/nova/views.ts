import { timestamp } from '../formats.js';
import type { Call } from '../http/api.js';
import { isAdmin } from '../keystone/records.js';
import type { Port } from '../neutron/records.js';
import type { State } from '../state.js';
import { shownDisks } from './disks.js';
import { hostIn } from './hosts.js';
import type { Server, VmState } from './records.js';

const STATUSES: Record<VmState, string> = {
  building: 'BUILD',
  active: 'ACTIVE',
  stopped: 'SHUTOFF',
  resized: 'VERIFY_RESIZE',
  error: 'ERROR',
  deleted: 'DELETED',
};
const POWER_STATES: Partial<Record<VmState, number>> = { active: 1, stopped: 4 };

export function statusOf(server: Server): string {
  if (server.taskState === 'rebooting') return 'REBOOT';
  if (server.taskState === 'rebooting_hard') return 'HARD_REBOOT';
  if (server.taskState === 'rebuilding') return 'REBUILD';
  return server.taskState === 'resize_prep' ? 'RESIZE' : STATUSES[server.vmState];
}

export function serverLinks({ root }: Call, { id }: Server): object[] {
  return [
    { rel: 'self', href: `${root}/v2.1/servers/${id}` },
    { rel: 'bookmark', href: `${root}/servers/${id}` },
  ];
}

/** Returns a function that renders a server. A list makes one such function, so it reads the floating IPs only once. */
export function serverViewer(call: Call, shownIn: 'list' | 'get'): (server: Server) => object {
  const { state, version } = call;
  const admin = isAdmin(call.caller);
  const floatingByPort = new Map([...state.floatingIps.values()].map((ip) => [ip.port_id, ip.floating_ip_address]));

  return (server) => {
    const { id, flavor, fault } = server;
    const { id: flavorId, name: flavorName, ...flavorSize } = flavor;
    const placed = server.stage === 'placed';
    const showFault = fault && ['error', 'deleted'].includes(server.vmState) && (fault.listed || shownIn === 'get');
    const addresses = addressesOf(state, server, floatingByPort);
    const groupIds = boundPorts(state, server).flatMap((port) => port.security_groups);
    return {
      id,
      name: server.name,
      status: statusOf(server),
      tenant_id: server.projectId,
      user_id: server.userId,
      metadata: server.metadata,
      image: server.imageId && { id: server.imageId },
      flavor: version >= 47 ? { ...flavorSize, original_name: flavorName, ephemeral: 0, swap: 0 } : { id: flavorId },
      created: timestamp(server.createdAt),
      updated: timestamp(server.updatedAt),
      addresses,
      links: serverLinks(call, server),
      key_name: server.keyName,
      config_drive: server.configDrive ? 'True' : '',
      'OS-EXT-AZ:availability_zone': server.zone,
      'OS-EXT-STS:task_state': server.taskState,
      'OS-EXT-STS:vm_state': server.vmState,
      'OS-EXT-STS:power_state': POWER_STATES[server.vmState] ?? 0,
      'OS-SRV-USG:launched_at': server.launchedAt ? timestamp(server.launchedAt, '.000000') : null,
      'os-extended-volumes:volumes_attached': shownDisks(server).map((disk) => ({
        id: disk.volumeId,
        delete_on_termination: disk.deleteOnTermination,
      })),
      ...(groupIds.length > 0 && {
        security_groups: groupIds.map((group) => ({ name: state.securityGroups.get(group)?.name })),
      }),
      ...(showFault && {
        fault: {
          code: fault.code,
          created: timestamp(fault.at),
          message: fault.message,
          ...(admin && { details: `Traceback (most recent call last):\n${fault.message}` }),
        },
      }),
      ...(version >= 9 && { locked: server.lockedBy !== undefined }),
      ...(version >= 19 && { description: server.description }),
      ...(version >= 26 && { tags: server.tags }),
      ...(version >= 71 && shownIn === 'get' && { server_groups: server.groupId ? [server.groupId] : [] }),
      ...(admin && { 'OS-EXT-SRV-ATTR:host': placed ? hostIn(state, server.zone)?.host : null }),
      // The real Nova includes user data in lists too. The simulator does not, as that would make a large list huge.
      ...(admin &&
        shownIn === 'get' && { 'OS-EXT-SRV-ATTR:user_data': state.userData.get(server.userDataDigest ?? '') ?? null }),
    };
  };
}

/** Leaves out a port that the server asked for but has not bound yet, or has lost. */
function boundPorts(state: State, { id, nics }: Server): Port[] {
  return nics.flatMap(({ portId = '' }) => state.ports.get(portId) ?? []).filter(({ device_id }) => device_id === id);
}

function addressesOf(state: State, server: Server, floatingByPort: Map<string | null, string>): object {
  const byNetwork = new Map<string, object[]>();
  for (const port of boundPorts(state, server)) {
    const entry = (addr: string, type: string): object => ({
      version: 4,
      addr,
      'OS-EXT-IPS:type': type,
      'OS-EXT-IPS-MAC:mac_addr': port.mac_address,
    });
    const name = state.networks.get(port.network_id)?.name ?? port.network_id;
    const floating = floatingByPort.get(port.id);
    byNetwork.set(name, [
      ...(byNetwork.get(name) ?? []),
      ...port.fixed_ips.map(({ ip_address }) => entry(ip_address, 'fixed')),
      ...(floating ? [entry(floating, 'floating')] : []),
    ]);
  }
  return Object.fromEntries(byNetwork);
}
