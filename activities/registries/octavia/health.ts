import type { Cloud } from '../../../openstack/index.js';
import type { MachineHealth, RegistryCall } from '../driver.js';
import { candidatePools, endpointOf, membersTagged, nameOf, optionsOf, receiptOf, type OwnMember } from './lookup.js';
import { installationTag, isDrained, serverTag } from './tags.js';

/** Lists each pool once, however many servers are asked about. All calls have the same options. */
export async function readHealth(cloud: Cloud, calls: RegistryCall[]): Promise<MachineHealth[]> {
  // Servers differ in their pool only if its name has passed to another pool.
  const byReceipt = new Map(calls.map((call) => [receiptOf(call)?.poolId, call]));
  const listed = new Map<string, OwnMember[]>();
  for (const call of byReceipt.values()) {
    const tag = installationTag(call.pin.installation);
    for (const pool of await candidatePools(cloud, call)) {
      if (!listed.has(pool.id)) listed.set(pool.id, await membersTagged(cloud, pool, tag));
    }
  }
  const members = [...listed.values()].flat();
  return calls.map((call) => {
    const [tag, { port }] = [serverTag(call.server.id), optionsOf(call)];
    return healthOf(members.find((member) => member.port === port && member.tags.includes(tag)));
  });
}

function healthOf(member: OwnMember | undefined): MachineHealth {
  // A failed change is no fault of the server, and registering again repeats the change.
  if (!member || isDrained(member) || ['ERROR', 'PENDING_DELETE'].includes(member.status)) {
    return { state: 'unregistered' };
  }
  if (member.operatingStatus !== 'ERROR') return { state: 'healthy' };
  const message = `Octavia's health monitor finds ${endpointOf(member)} in pool ${nameOf(member.pool)} down.`;
  return { state: 'unhealthy', message };
}
