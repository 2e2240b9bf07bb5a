// Security groups belong to ports. Changing them there works for every port, whoever made it.
import type { Cloud, Port } from '../../openstack/index.js';
import { groupsOrDefault } from '../../protocol/in-place.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { findSecurityGroup } from '../template/names.js';

export function groupIdsOrDefault(cloud: Cloud, names: readonly string[] | undefined): Promise<string[]> {
  return Promise.all(groupsOrDefault(names).map(async (name) => (await findSecurityGroup(cloud, name)).id));
}

/** One write, so that the port is never without a group. `add` outranks `remove`. */
export async function changeSecurityGroups(
  cloud: Cloud,
  { id, securityGroupIds: present }: Port,
  { add, remove }: { add: readonly string[]; remove: readonly string[] },
): Promise<void> {
  const wanted = new Set([...present.filter((group) => !remove.includes(group)), ...add]);
  if (wanted.size === present.length && present.every((group) => wanted.has(group))) return;
  await cloudForWrite(cloud).network.updatePort(id, { securityGroupIds: [...wanted] });
}
