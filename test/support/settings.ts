import assert from 'node:assert/strict';
import { groupsOrDefault, type Settings } from '../../protocol/in-place.js';
import type { TestMuster } from './muster.js';

/** Every server of the project has exactly these settings, beside its stamp. Each must have one port. */
export async function assertSettings({ cloud }: TestMuster, { securityGroups, metadata = {}, tags = [] }: Settings) {
  const [servers, ports, groups] = await Promise.all([
    cloud.servers(),
    cloud.ports(),
    cloud.session('test').list('network', '/security-groups', 'security_groups'),
  ]);
  assert.ok(servers.length > 0);
  for (const server of servers) {
    const groupIds = ports.filter((port) => port.device_id === server.id).flatMap((port) => port.security_groups);
    assert.deepEqual(
      {
        name: server.name,
        groups: groupIds.map((id) => groups.find((group) => group.id === id)?.name).sort(),
        metadata: Object.fromEntries(Object.entries(server.metadata).filter(([key]) => !key.startsWith('muster:'))),
        tags: (server.tags as string[]).toSorted(),
      },
      { name: server.name, groups: groupsOrDefault(securityGroups).toSorted(), metadata, tags: tags.toSorted() },
    );
  }
}
