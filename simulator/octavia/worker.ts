// Octavia's background work. Tags make it slow or faulty, as in the lab: see test/lab/fake_balancer.py.
import type { Cloud, JobRunner } from '../cloud.js';
import { timestamp } from '../formats.js';
import { removePort } from '../neutron/ports.js';
import type { State } from '../state.js';
import type { Balancer, OctaviaResource, ProvisioningStatus } from './records.js';
import { listenersOf, membersOf, poolsOf } from './resources.js';

/** How long a change locks its balancer, in addition to the balancer's `lab_delay`. */
const CHANGE_MS = 100;

/** What Octavia makes of each of HAProxy's words. */
const OPERATING_STATUSES = { UP: 'ONLINE', DOWN: 'ERROR', DRAIN: 'DRAINING', MAINT: 'OFFLINE' } as const;
export type MemberReport = Record<string, keyof typeof OPERATING_STATUSES>;

function setting({ tags }: Balancer, name: string): string | undefined {
  return tags.find((tag) => tag.startsWith(`${name}=`))?.slice(name.length + 1);
}

export function setStatus(cloud: Cloud, resource: OctaviaResource, status: ProvisioningStatus): void {
  resource.provisioning_status = status;
  resource.updated_at = timestamp(cloud.now, '');
}

/** Locks the balancer until the change is through. */
export function beginChange(cloud: Cloud, balancer: Balancer, status: ProvisioningStatus): void {
  setStatus(cloud, balancer, status);
  cloud.schedule('settle-balancer', balancer.id, CHANGE_MS + (Number(setting(balancer, 'lab_delay')) || 0) * 1000);
}

function destroy(state: State, balancer: Balancer): void {
  for (const pool of poolsOf(state, balancer.id)) {
    for (const { id } of membersOf(state, pool.id)) state.balancerMembers.delete(id);
    state.balancerPools.delete(pool.id);
  }
  for (const { id } of listenersOf(state, balancer.id)) state.balancerListeners.delete(id);
  const port = state.ports.get(balancer.vip_port_id);
  if (port) removePort(state, port);
  state.balancers.delete(balancer.id);
}

function settle(cloud: Cloud, id: string): void {
  const { state } = cloud;
  const balancer = state.balancers.get(id);
  if (!balancer) return;
  const fails = balancer.provisioning_status === `PENDING_${setting(balancer, 'lab_fail')?.toUpperCase()}`;
  if (balancer.provisioning_status === 'PENDING_DELETE' && !fails) return destroy(state, balancer);

  const isPending = (resource: OctaviaResource) => resource.provisioning_status.startsWith('PENDING_');
  const pools = poolsOf(state, id).filter(isPending);
  const members = pools.flatMap((pool) => membersOf(state, pool.id)).filter(isPending);
  for (const member of members) {
    if (fails || member.tags.includes('lab_fail')) setStatus(cloud, member, 'ERROR');
    else if (member.provisioning_status === 'PENDING_DELETE') state.balancerMembers.delete(member.id);
    else setStatus(cloud, member, 'ACTIVE');
  }
  for (const part of [...pools, ...listenersOf(state, id).filter(isPending)]) setStatus(cloud, part, 'ACTIVE');
  // A failed change of a member leaves only that member in ERROR.
  setStatus(cloud, balancer, fails && members.length === 0 ? 'ERROR' : 'ACTIVE');
}

export const balancerJobs = { 'settle-balancer': { run: settle } } satisfies Record<string, JobRunner>;

/** A member that the report leaves out counts as not checked. */
export function reportHealth(state: State, balancerId: string, report: MemberReport): void {
  for (const member of poolsOf(state, balancerId).flatMap((pool) => membersOf(state, pool.id))) {
    const said = report[member.address];
    member.operating_status = said ? OPERATING_STATUSES[said] : 'NO_MONITOR';
  }
}
