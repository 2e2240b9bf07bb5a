// The compute hosts, one in each zone, and the choice of a host for a server.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { matching } from '../http/lists.js';
import { ok } from '../http/reply.js';
import { insert, where, type State } from '../state.js';
import { requireAdmin } from './access.js';
import { DEFAULT_ZONE, type ComputeHost, type Server } from './records.js';

const HOST_NAMES = { [DEFAULT_ZONE]: 'simulator', 'az-b': 'simulator-b', 'az-c': 'simulator-c' };

const hostChanges = z.object({ status: z.enum(['enabled', 'disabled']), forced_down: z.boolean() }).partial();

export function seedHosts(state: State): void {
  for (const [zone, host] of Object.entries(HOST_NAMES)) {
    insert(state.computeHosts, { id: randomUUID(), host, zone, status: 'enabled', forced_down: false });
  }
}

export function hostIn(state: State, zone: string): ComputeHost | undefined {
  return where(state.computeHosts, (host) => host.zone === zone)[0];
}

/** Whether the scheduler accepts the host of the server's zone. No host has traits. */
export function hasHost(state: State, { flavor, groupId, zone }: Server): boolean {
  const host = hostIn(state, zone);
  if (host?.status !== 'enabled' || host.forced_down) return false;
  if (Object.entries(flavor.extra_specs).some(([key, value]) => key.startsWith('trait:') && value === 'required')) {
    return false;
  }
  const policy = state.serverGroups.get(groupId ?? '')?.policy;
  if (policy !== 'affinity' && policy !== 'anti-affinity') return true;
  const members = where(state.servers, (other) => other.groupId === groupId && other.stage === 'placed');
  return members.every((member) => (member.zone === zone) === (policy === 'affinity'));
}

function view(host: ComputeHost): object {
  return { ...host, binary: 'nova-compute', state: host.forced_down ? 'down' : 'up' };
}

export const hostRoutes: Routes = {
  // A zone whose host is down still counts as available. Only disabling the host changes that.
  'GET /v2.1/os-availability-zone': ({ state }) => {
    const zones = [...state.computeHosts.values()]
      .map(({ zone, status }) => ({ zoneName: zone, zoneState: { available: status === 'enabled' }, hosts: null }))
      .sort((a, b) => +b.zoneState.available - +a.zoneState.available || a.zoneName.localeCompare(b.zoneName));
    return ok({ availabilityZoneInfo: zones });
  },
  'GET /v2.1/os-services': (call) => {
    requireAdmin(call, 'os-services:list');
    return ok({ services: matching(call.query, [...call.state.computeHosts.values()].map(view)) });
  },
  'PUT /v2.1/os-services/:id': (call, id) => {
    requireAdmin(call, 'os-services:update');
    const host = call.state.computeHosts.get(id) ?? refuse(404, `Service ${id} could not be found.`);
    return ok({ service: view(Object.assign(host, parse(hostChanges, call.body))) });
  },
};
