import { randomBytes, randomUUID } from 'node:crypto';
import type { Call } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import type { Reply } from '../http/reply.js';
import { exceeds } from '../quotas.js';
import { insert, where } from '../state.js';
import { forbid, requireAdmin } from './access.js';
import { resolveNics, resolveSecurityGroups } from './create-networking.js';
import { createSchema, microversionError } from './create-schema.js';
import { checkImage, resolveDisks } from './create-storage.js';
import { hostIn } from './hosts.js';
import { beginBuild } from './lifecycle.js';
import { computeQuotas, overQuota, requireMetadataRoom } from './quota.js';
import { DEFAULT_ZONE } from './records.js';
import { keepUserData } from './user-data.js';
import { serverLinks } from './views.js';

export function createServer(call: Call): Reply {
  const { cloud, state, caller } = call;
  const { projectId, userId } = caller;
  const { server: request, 'os:scheduler_hints': hints } = parse(createSchema, call.body);
  const versionError = microversionError(request, call.version);
  if (versionError)
    refuse(400, `Invalid input for field/attribute server. Value: ${JSON.stringify(request)}. ${versionError}`);
  if (!projectId) forbid('servers:create');
  if (request.availability_zone?.includes(':')) requireAdmin(call, 'servers:create:forced_host');
  const zone = request.availability_zone?.split(':')[0];
  if (zone !== undefined && hostIn(state, zone)?.status !== 'enabled')
    refuse(400, 'The requested availability zone is not available');

  const flavor = state.flavors.get(request.flavorRef) ?? refuse(400, `Flavor ${request.flavorRef} could not be found.`);
  checkImage(call, request, flavor);
  const securityGroupIds = resolveSecurityGroups(call, request);
  const nics = resolveNics(call, request);
  if (request.key_name && !state.keypairs.has(`${userId}/${request.key_name}`))
    refuse(400, 'Invalid key_name provided.');
  const disks = resolveDisks(call, request);
  requireMetadataRoom(state, projectId, request.metadata);
  if (hints?.group) checkGroup(call, hints.group);
  const excess = overQuota(state, projectId, flavor, 'create');
  if (excess) refuse(403, excess);

  const server = insert(state.servers, {
    id: randomUUID(),
    serial: ++state.counters.serversCreated,
    name: request.name,
    description: request.description ?? null,
    projectId,
    userId,
    flavor: structuredClone(flavor),
    imageId: request.imageRef ?? '',
    metadata: request.metadata,
    tags: request.tags ?? [],
    keyName: request.key_name ?? null,
    userDataDigest: request.user_data && keepUserData(state, request.user_data),
    configDrive: request.config_drive,
    zone: zone ?? DEFAULT_ZONE,
    groupId: hints?.group,
    securityGroupIds,
    namesSecurityGroups: request.security_groups.some(({ name }) => name !== 'default'),
    nics,
    disks,
    stage: 'request',
    vmState: 'building',
    taskState: 'scheduling',
    bootMs: cloud.timing.bootMs,
    createdAt: cloud.now,
    updatedAt: cloud.now,
  });
  beginBuild(cloud, server);
  const body = {
    id: server.id,
    links: serverLinks(call, server),
    'OS-DCF:diskConfig': 'MANUAL',
    security_groups: request.security_groups.length > 0 ? request.security_groups : [{ name: 'default' }],
    adminPass: request.adminPass ?? randomBytes(9).toString('base64url'),
  };
  return { status: 202, body: { server: body }, headers: { Location: `${call.root}/v2.1/servers/${server.id}` } };
}

function checkGroup({ state, caller }: Call, id: string): void {
  if (state.serverGroups.get(id)?.projectId !== caller.projectId)
    refuse(400, `Instance group ${id} could not be found.`);
  const members = where(state.servers, ({ groupId }) => groupId === id).length;
  if (exceeds(members + 1, computeQuotas.of(state, caller.projectId).server_group_members)) {
    refuse(403, 'Quota exceeded, too many servers in group');
  }
}
