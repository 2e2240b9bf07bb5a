import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { acceptedToken } from '../keystone/tokens.js';
import { countOwned, networkQuotas } from '../neutron/quota.js';
import type { Network } from '../neutron/records.js';
import { defaultGroup } from '../neutron/security-groups.js';
import { exceeds } from '../quotas.js';
import { where } from '../state.js';
import { requireRunning } from './access.js';
import type { ServerRequest } from './create-schema.js';
import type { Nic } from './records.js';

function askNeutron(call: Call): void {
  requireRunning(call, 'neutron');
  if (!acceptedToken(call, 'neutron')) refuse(401, 'Not authorized.');
}

export function resolveSecurityGroups(call: Call, request: ServerRequest): string[] {
  const { cloud, state, caller } = call;
  const fallback = defaultGroup(cloud, caller.projectId).id;
  const ids = request.security_groups.map(({ name }) => {
    if (name === 'default') return fallback;
    askNeutron(call);
    const [group, twin] = where(
      state.securityGroups,
      (candidate) => candidate.project_id === caller.projectId && [candidate.id, candidate.name].includes(name),
    );
    if (twin) refuse(409, `Multiple security_group matches found for name '${name}', use an ID to be more specific.`);
    return group?.id ?? refuse(400, `Unable to find security_group with name or id '${name}'`);
  });
  return ids.length > 0 ? ids : [fallback];
}

export function resolveNics(call: Call, { networks = 'auto' }: ServerRequest): Nic[] {
  if (networks === 'none') return [];
  askNeutron(call);
  const nics =
    networks === 'auto' || networks.length === 0
      ? onlyNetwork(call)
      : networks.map(({ port, uuid, fixed_ip }) => (port ? onPort(call, port) : onNetwork(call, uuid, fixed_ip)));
  const portsNeeded = nics.filter((nic) => !nic.userMade).length;
  if (portsNeeded > 0) checkPortQuota(call, portsNeeded);
  return nics;
}

function checkPortQuota({ state, caller }: Call, needed: number): void {
  const limit = networkQuotas.of(state, caller.projectId).port;
  const used = countOwned(state, caller.projectId, 'port');
  if (exceeds(used, limit)) refuse(403, `The number of defined ports: ${used} is over the limit: ${limit}`);
  if (exceeds(used + needed, limit)) refuse(403, 'Maximum number of ports exceeded');
}

function isUsable({ caller }: Call, network: Network): boolean {
  return network.shared || network.project_id === caller.projectId;
}

function onlyNetwork(call: Call): Nic[] {
  const usable = where(call.state.networks, (network) => isUsable(call, network));
  if (usable.length > 1) refuse(409, 'Multiple possible networks found, use a Network ID to be more specific.');
  return usable.map(({ id }) => onNetwork(call, id));
}

function onNetwork(call: Call, id: string | undefined, address?: string): Nic {
  if (!id) refuse(400, 'Bad network format: missing uuid');
  const network = call.state.networks.get(id);
  if (!network || !(isUsable(call, network) || network['router:external'] || isAdmin(call.caller))) {
    refuse(400, `Network ${id} could not be found.`);
  }
  if (network.subnets.length === 0) refuse(400, `Network ${id} requires a subnet in order to boot instances on.`);
  if (address) requireUnused(call, id, address);
  const forbidden =
    (network['router:external'] && !network.shared && !isAdmin(call.caller)) ||
    (address !== undefined && !mayManage(call.caller, network.project_id));
  return { networkId: id, address, userMade: false, forbidden };
}

function requireUnused({ state, caller }: Call, networkId: string, address: string): void {
  const [holder] = where(
    state.ports,
    ({ network_id, project_id, fixed_ips }) =>
      network_id === networkId && mayManage(caller, project_id) && fixed_ips.some((ip) => ip.ip_address === address),
  );
  if (holder) refuse(400, `Fixed IP address ${address} is already in use on instance ${holder.device_id}.`);
}

function onPort({ state, caller }: Call, id: string): Nic {
  const port = state.ports.get(id);
  if (!port || !mayManage(caller, port.project_id)) refuse(400, `Port id ${id} could not be found.`);
  if (port.device_id) refuse(409, `Port ${id} is still in use.`);
  return { networkId: port.network_id, portId: id, userMade: true };
}
