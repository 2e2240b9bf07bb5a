// Changes a running server's security groups, metadata and tags. It takes away only what an earlier spec had asked for.
import type { Cloud, Server } from '../../../openstack/index.js';
import type { SettingNames, Settings } from '../../../protocol/in-place.js';
import type { Pin } from '../../../protocol/pin.js';
import { isSameOwner, stampFromMetadata, type Owner } from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { readServerById } from '../../nova/read.js';
import { Failure, faultDetails, isServiceError } from '../../support/failures.js';
import { cloudForWrite } from '../../support/freeze-guard.js';
import { describeState } from '../cloud-resource.js';
import { changeSecurityGroups, groupIdsOrDefault } from '../security-groups.js';

export interface SettingsChange {
  pin: Pin;
  owner: Owner;
  serverId: string;
  wanted: Settings;
  former: SettingNames;
}

/** Gives false if the server is gone or no longer the owner's, and was left alone. */
export async function applySettings(context: ActivityContext, change: SettingsChange): Promise<boolean> {
  const { pin, owner, serverId, wanted, former } = change;
  const cloud = await context.open(pin);
  const server = await readServerById(cloud, serverId);
  if (!server || !isSameOwner(stampFromMetadata(server.metadata), owner)) return false;
  if (former.securityGroups) await applySecurityGroups(cloud, serverId, wanted.securityGroups, former.securityGroups);
  try {
    // The new stamp comes last, and a lock that stopped only that would show as a dispute over ownership.
    if (server.locked) await cloudForWrite(cloud).compute.setServerMetadata(serverId, {});
    await applyMetadata(cloud, server, change);
    await applyTags(cloud, server, change);
    return true;
  } catch (error) {
    if (!isServiceError(error, 409)) throw error;
    const message = `Nova does not change server ${serverId} while it is ${server.locked ? 'locked' : describeState(server)}.`;
    const remedy =
      'Unlock, start or repair it. Muster makes the change after its backoff, or at once with muster retry.';
    throw new Failure('ServerStopped', message, { ...faultDetails(error), remedy });
  }
}

async function applySecurityGroups(
  cloud: Cloud,
  serverId: string,
  wanted: string[] | undefined,
  former: string[],
): Promise<void> {
  const ports = (await cloud.network.listPorts({ deviceId: serverId })).filter(({ portSecurity }) => portSecurity);
  if (ports.length === 0) return;
  const add = await groupIdsOrDefault(cloud, wanted);
  const found = (await Promise.all(former.map((name) => cloud.network.findSecurityGroups(name)))).flat();
  for (const port of ports) await changeSecurityGroups(cloud, port, { add, remove: found.map(({ id }) => id) });
}

async function applyMetadata(cloud: Cloud, server: Server, { wanted, former }: SettingsChange): Promise<void> {
  const { metadata = {} } = wanted;
  // First, as the project's quota may have no room for the old keys beside the new.
  for (const key of former.metadata ?? []) {
    if (Object.hasOwn(server.metadata, key) && !Object.hasOwn(metadata, key))
      await cloudForWrite(cloud).compute.deleteServerMetadata(server.id, key);
  }
  if (former.metadata && Object.entries(metadata).some(([key, value]) => server.metadata[key] !== value))
    await cloudForWrite(cloud).compute.setServerMetadata(server.id, metadata);
}

/** A cloud that is too old for tags shows none. */
async function applyTags(
  cloud: Cloud,
  { id, tags: present }: Server,
  { wanted, former }: SettingsChange,
): Promise<void> {
  if (!present || !former.tags) return;
  const { tags = [] } = wanted;
  const result = new Set([...present.filter((tag) => !former.tags?.includes(tag)), ...tags]);
  if (result.size !== present.length || present.some((tag) => !result.has(tag)))
    await cloudForWrite(cloud).compute.setServerTags(id, [...result]);
}
