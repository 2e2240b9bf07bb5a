import type { Cloud, JobRunner } from '../cloud.js';
import { HttpError, refuse } from '../http/errors.js';
import { removePort, storePort } from '../neutron/ports.js';
import { requireRoom } from '../neutron/quota.js';
import { newResource } from '../neutron/new-resource.js';
import type { ServiceName } from '../services.js';
import { insert } from '../state.js';
import { attachDisks, holdVolume, releaseDisks } from './disks.js';
import { hasHost, hostIn } from './hosts.js';
import { overQuota } from './quota.js';
import type { Nic, Server } from './records.js';
import { dropUnusedUserData } from './user-data.js';

/** How long a server stays in the `request` stage: this share of its boot time, up to the maximum below. */
const SCHEDULING_SHARE = 0.1;
const MAX_SCHEDULING_MS = 1000;
/** Deleted servers are kept for `changes-since`. The oldest are dropped, as a real cloud eventually archives them. */
const MAX_DELETED_KEPT = 10_000;
const NO_NETWORK = 'Failed to allocate the network(s), not rescheduling.';

function schedulingMs(server: Server): number {
  return Math.min(server.bootMs * SCHEDULING_SHARE, MAX_SCHEDULING_MS);
}

export function updateServer(cloud: Cloud, server: Server, fields: Partial<Server>): void {
  Object.assign(server, fields, { updatedAt: cloud.now });
}

export function beginBuild(cloud: Cloud, server: Server): void {
  for (const disk of server.disks) holdVolume(cloud.state, server, disk, 'reserved');
  cloud.schedule('record-server', server.id, schedulingMs(server));
}

export function beginDelete(cloud: Cloud, server: Server): void {
  if (server.taskState === 'deleting') return;
  cloud.cancel(server.id);
  // A server that is not on a host, or whose host is down, is deleted by the API itself, at once.
  if (server.stage !== 'placed' || hostIn(cloud.state, server.zone)?.forced_down) return destroy(cloud, server);
  updateServer(cloud, server, { taskState: 'deleting' });
  cloud.schedule('destroy-server', server.id, cloud.timing.deleteMs);
}

function fail(cloud: Cloud, server: Server, code: number, message: string, listed = true): void {
  updateServer(cloud, server, { vmState: 'error', taskState: null, fault: { code, message, at: cloud.now, listed } });
}

/** A build that fails on the host gives up its ports and volumes at once. */
function abort(cloud: Cloud, server: Server, message: string): void {
  unplugNics(cloud, server);
  releaseDisks(cloud, server);
  fail(cloud, server, 500, message);
}

function record(cloud: Cloud, server: Server): void {
  updateServer(cloud, server, { stage: 'recorded' });
  // Placing is a separate job, so that all queued servers use quota before any is rechecked. They can then all fail.
  cloud.schedule('place-server', server.id, 0);
}

function place(cloud: Cloud, server: Server): void {
  // Nova stores a server without a host in a separate database, and leaves that database's faults out of lists.
  if (!hasHost(cloud.state, server)) return fail(cloud, server, 500, 'No valid host was found. ', false);
  const quotaError = overQuota(cloud.state, server.projectId, server.flavor, 'recheck');
  if (quotaError) return fail(cloud, server, 413, quotaError);
  updateServer(cloud, server, { stage: 'placed', taskState: 'spawning' });
  cloud.schedule('spawn-server', server.id, server.bootMs - schedulingMs(server));
}

function spawn(cloud: Cloud, server: Server): void {
  const plannedFault = cloud.state.buildFailures.shift();
  if (plannedFault !== undefined) return abort(cloud, server, plannedFault);
  const lacksPortSecurity = ({ networkId, userMade }: Nic): boolean =>
    !userMade && cloud.state.networks.get(networkId)?.port_security_enabled === false;
  if (server.namesSecurityGroups && server.nics.some(lacksPortSecurity)) {
    // Nova tries the other hosts, and its fault does not say why they failed.
    const message = `Exhausted all hosts available for retrying build failures for instance ${server.id}.`;
    return abort(cloud, server, `Exceeded maximum number of retries. ${message}`);
  }
  try {
    plugNics(cloud, server);
    attachDisks(cloud, server);
    updateServer(cloud, server, { vmState: 'active', taskState: null, launchedAt: cloud.now });
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    abort(cloud, server, `Build of instance ${server.id} aborted: ${error.message}`);
  }
}

function plugNics(cloud: Cloud, server: Server): void {
  const { state } = cloud;
  for (const nic of server.nics) {
    const network = state.networks.get(nic.networkId);
    if (!network || nic.forbidden || cloud.isStopped('neutron')) refuse(500, NO_NETWORK);
    if (!nic.userMade) {
      requireRoom(state, server.projectId, 'port');
      const choices = {
        fixedIps: [{ ip_address: nic.address }],
        groupIds: network.port_security_enabled === false ? [] : server.securityGroupIds,
      };
      nic.portId = storePort(cloud, newResource(cloud, server.projectId), network, choices).id;
    }
    const port = state.ports.get(nic.portId ?? '');
    if (port?.device_id !== '') refuse(500, NO_NETWORK);
    Object.assign(port, { device_id: server.id, device_owner: `compute:${server.zone}`, status: 'ACTIVE' });
  }
}

/** Like Nova, this unbinds a user's port even if another server has bound that port in the meantime. */
function unplugNics({ state }: Cloud, server: Server): void {
  for (const { portId = '', userMade } of server.nics.splice(0)) {
    const port = state.ports.get(portId);
    if (port && userMade) Object.assign(port, { device_id: '', device_owner: '', status: 'DOWN' });
    else if (port) removePort(state, port);
  }
}

function destroy(cloud: Cloud, server: Server): void {
  const { servers, deletedServers } = cloud.state;
  // A server that never had a host never touched its ports, which another server may hold by now.
  if (server.stage === 'placed') unplugNics(cloud, server);
  releaseDisks(cloud, server);
  servers.delete(server.id);
  if (server.userDataDigest) dropUnusedUserData(cloud.state, server.userDataDigest);
  if (server.stage === 'request') return;
  const wiped = { metadata: {}, tags: [], disks: [], userDataDigest: undefined };
  updateServer(cloud, server, { ...wiped, vmState: 'deleted', taskState: null });
  insert(deletedServers, server);
  const [oldest = ''] = deletedServers.keys();
  if (deletedServers.size > MAX_DELETED_KEPT) deletedServers.delete(oldest);
}

function switchPower(cloud: Cloud, server: Server): void {
  updateServer(cloud, server, { vmState: server.taskState === 'powering-on' ? 'active' : 'stopped', taskState: null });
}

function finishChange(cloud: Cloud, server: Server): void {
  updateServer(cloud, server, { vmState: server.taskState === 'resize_prep' ? 'resized' : 'active', taskState: null });
}

function job(needs: ServiceName, step: (cloud: Cloud, server: Server) => void): JobRunner {
  return {
    needs,
    run(cloud, id) {
      const server = cloud.state.servers.get(id);
      if (server) step(cloud, server);
    },
  };
}

export const serverJobs = {
  'record-server': job('nova-conductor', record),
  'place-server': job('nova-conductor', place),
  'spawn-server': job('nova-compute', spawn),
  'power-server': job('nova-compute', switchPower),
  'finish-change': job('nova-compute', finishChange),
  'destroy-server': job('nova-compute', destroy),
};
