import type { ApiName } from '../services.js';
import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import type { Server, VmState } from './records.js';

export function forbid(rule: string): never {
  return refuse(403, `Policy doesn't allow os_compute_api:${rule} to be performed.`);
}

export function requireAdmin({ caller }: Call, rule: string): void {
  if (!isAdmin(caller)) forbid(rule);
}

/** Another project's server gets the same answer as a deleted server. */
export function findServer({ state, caller }: Call, id: string): Server {
  const server = state.servers.get(id);
  return server && mayManage(caller, server.projectId) ? server : refuse(404, `Instance ${id} could not be found.`);
}

export function findUnlocked(call: Call, id: string): Server {
  const server = findServer(call, id);
  if (server.lockedBy && !isAdmin(call.caller)) refuse(409, `Instance ${id} is locked`);
  return server;
}

export function requireState(server: Server, action: string, states: VmState[]): void {
  if (states.includes(server.vmState)) return;
  refuse(409, `Cannot '${action}' instance ${server.id} while it is in vm_state ${server.vmState}`);
}

/** Nova answers 500 when a service that it has to ask is down. */
export function requireRunning({ cloud }: Call, service: ApiName): void {
  if (!cloud.isStopped(service)) return;
  refuse(
    500,
    "Unexpected API Error. Please report this at http://bugs.launchpad.net/nova/ and attach the Nova API log if possible.\n<class 'keystoneauth1.exceptions.connection.ConnectFailure'>",
  );
}
