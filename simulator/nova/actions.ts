import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ACCEPTED, NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { where } from '../state.js';
import { findServer, findUnlocked, requireAdmin, requireState } from './access.js';
import { MAX_TAGS, metadataSchema, tagsSchema } from './create-schema.js';
import { bootableImage } from './create-storage.js';
import { recordAction } from './instance-actions.js';
import { updateServer } from './lifecycle.js';
import { requireMetadataRoom } from './quota.js';
import type { Server, VmState } from './records.js';
import { serverViewer } from './views.js';

const STABLE_STATES: VmState[] = ['active', 'stopped'];
/** The actions that `os-instance-actions` lists. */
const RECORDED = ['reboot', 'rebuild', 'resize', 'confirmResize', 'lock', 'unlock', 'os-stop', 'os-start'];

function findIdle(call: Call, id: string, action: string, states: VmState[]): Server {
  const server = findUnlocked(call, id);
  requireState(server, action, states);
  if (server.taskState) refuse(409, `Cannot '${action}' instance ${id} while it is in task_state ${server.taskState}`);
  return server;
}

function beginPowerChange({ cloud }: Call, server: Server, taskState: Server['taskState']): void {
  updateServer(cloud, server, { taskState });
  cloud.schedule('power-server', server.id, cloud.timing.deleteMs);
}

function beginChange({ cloud }: Call, server: Server, fields: Partial<Server>): void {
  updateServer(cloud, server, fields);
  cloud.schedule('finish-change', server.id, cloud.timing.bootMs);
}

function changeSecurityGroups(call: Call, id: string, argument: unknown, add: boolean): void {
  const { name } = parse(z.object({ name: z.string() }), argument);
  const { projectId } = findServer(call, id);
  const [group] = where(
    call.state.securityGroups,
    (it) => it.project_id === projectId && [it.id, it.name].includes(name),
  );
  if (!group) refuse(404, `Security group ${name} is not found for project ${projectId}`);
  for (const port of where(call.state.ports, ({ device_id }) => device_id === id)) {
    port.security_groups = [...port.security_groups.filter((other) => other !== group.id), ...(add ? [group.id] : [])];
  }
}

const ACTIONS: Record<string, (call: Call, id: string, argument: unknown) => Reply | void> = {
  rebuild: (call, id, argument) => {
    const { imageRef } = parse(z.object({ imageRef: z.string() }), argument);
    const server = findIdle(call, id, 'rebuild', [...STABLE_STATES, 'error']);
    const image = bootableImage(call, imageRef, 'Cannot find image for rebuild');
    beginChange(call, server, { imageId: image.id, taskState: 'rebuilding' });
    return { status: 202, body: { server: serverViewer(call, 'get')(server) } };
  },
  resize: (call, id, argument) => {
    const { flavorRef } = parse(z.object({ flavorRef: z.string() }), argument);
    const flavor = call.state.flavors.get(flavorRef) ?? refuse(400, 'Invalid flavorRef provided.');
    const server = findIdle(call, id, 'resize', STABLE_STATES);
    beginChange(call, server, { flavor: structuredClone(flavor), taskState: 'resize_prep' });
  },
  reboot: (call, id, argument) => {
    const { type } = parse(z.object({ type: z.enum(['SOFT', 'HARD']) }), argument);
    const server = findIdle(call, id, 'reboot', type === 'SOFT' ? ['active'] : [...STABLE_STATES, 'error']);
    if (server.launchedAt === undefined) refuse(409, `Cannot 'reboot' instance ${id} while it is in launched_at None`);
    beginChange(call, server, { taskState: type === 'SOFT' ? 'rebooting' : 'rebooting_hard' });
  },
  'os-getConsoleOutput': (call, id, argument) => {
    const { length } = parse(z.object({ length: z.int().min(1).optional() }), argument);
    const { name, stage } = findServer(call, id);
    if (stage !== 'placed') refuse(409, `Instance ${id} is not ready`);
    const lines = ['This server is simulated.', 'It runs nothing.', `${name} login:`];
    return ok({ output: lines.slice(length && -length).join('\n') });
  },
  confirmResize: (call, id) => {
    updateServer(call.cloud, findIdle(call, id, 'confirmResize', ['resized']), { vmState: 'active' });
    return NO_CONTENT;
  },
  addSecurityGroup: (call, id, argument) => changeSecurityGroups(call, id, argument, true),
  removeSecurityGroup: (call, id, argument) => changeSecurityGroups(call, id, argument, false),
  'os-resetState': (call, id, argument) => {
    requireAdmin(call, 'os-admin-actions:reset_state');
    const { state } = parse(z.object({ state: z.enum(['active', 'error']) }), argument);
    updateServer(call.cloud, findServer(call, id), { vmState: state, taskState: null });
  },
  lock: (call, id) => {
    const server = findServer(call, id);
    const owner = server.projectId === call.caller.projectId;
    if (!owner || !server.lockedBy) updateServer(call.cloud, server, { lockedBy: owner ? 'owner' : 'admin' });
  },
  unlock: (call, id) => {
    const server = findServer(call, id);
    if (server.lockedBy === 'admin') requireAdmin(call, 'os-lock-server:unlock:unlock_override');
    updateServer(call.cloud, server, { lockedBy: undefined });
  },
  'os-stop': (call, id) => beginPowerChange(call, findIdle(call, id, 'stop', ['active', 'error']), 'powering-off'),
  'os-start': (call, id) => beginPowerChange(call, findIdle(call, id, 'start', ['stopped']), 'powering-on'),
};

function writeMetadata(call: Call, id: string, mode: 'merge' | 'replace'): Reply {
  const given = parse(z.object({ metadata: metadataSchema }), call.body).metadata;
  const server = findIdle(call, id, 'update metadata', STABLE_STATES);
  const metadata = mode === 'merge' ? { ...server.metadata, ...given } : given;
  requireMetadataRoom(call.state, server.projectId, metadata);
  updateServer(call.cloud, server, { metadata });
  return ok({ metadata });
}

function findTaggable(call: Call, id: string): Server {
  const server = findServer(call, id);
  if (call.version < 26 || server.stage === 'request') refuse(404, `Instance ${id} could not be found.`);
  return server;
}

export const actionRoutes: Routes = {
  'POST /v2.1/servers/:id/action': (call, id) => {
    const [name = '', argument] = Object.entries(parse(z.looseObject({}), call.body))[0] ?? [];
    if (!Object.hasOwn(ACTIONS, name)) refuse(400, `There is no such action: ${name}`);
    const reply = ACTIONS[name]?.(call, id, argument) ?? ACCEPTED;
    if (RECORDED.includes(name)) recordAction(call, findServer(call, id), name.replace(/^os-/, ''));
    return reply;
  },

  'PUT /v2.1/servers/:id': (call, id) => {
    const { name } = parse(z.object({ server: z.object({ name: z.string().min(1).max(255) }) }), call.body).server;
    const server = findServer(call, id);
    updateServer(call.cloud, server, { name });
    return ok({ server: serverViewer(call, 'get')(server) });
  },

  'GET /v2.1/servers/:id/metadata': (call, id) => ok({ metadata: findServer(call, id).metadata }),
  'POST /v2.1/servers/:id/metadata': (call, id) => writeMetadata(call, id, 'merge'),
  'PUT /v2.1/servers/:id/metadata': (call, id) => writeMetadata(call, id, 'replace'),
  'DELETE /v2.1/servers/:id/metadata/:key': (call, id, key) => {
    const { [key]: removed, ...metadata } = findServer(call, id).metadata;
    if (removed === undefined) refuse(404, 'Metadata item was not found');
    updateServer(call.cloud, findIdle(call, id, 'delete metadata', STABLE_STATES), { metadata });
    return NO_CONTENT;
  },

  'GET /v2.1/servers/:id/tags': (call, id) => ok({ tags: findTaggable(call, id).tags }),
  'PUT /v2.1/servers/:id/tags': (call, id) => {
    const { tags } = parse(z.object({ tags: tagsSchema }), call.body);
    const server = findTaggable(call, id);
    requireState(server, 'update tags', STABLE_STATES);
    server.tags = tags;
    return ok({ tags });
  },
  'PUT /v2.1/servers/:id/tags/:tag': (call, id, tag) => {
    const server = findTaggable(call, id);
    requireState(server, 'update tag', STABLE_STATES);
    if (!tagsSchema.safeParse([tag]).success) {
      refuse(400, `Tag '${tag}' is invalid. It must be a non empty string without characters '/' and ','.`);
    }
    if (server.tags.length >= MAX_TAGS) refuse(400, `The number of tags exceeded the per-server limit ${MAX_TAGS}`);
    if (server.tags.includes(tag)) return NO_CONTENT;
    server.tags = [...server.tags, tag];
    return { status: 201 };
  },
  'DELETE /v2.1/servers/:id/tags/:tag': (call, id, tag) => {
    const server = findTaggable(call, id);
    requireState(server, 'delete tag', STABLE_STATES);
    if (!server.tags.includes(tag)) refuse(404, `Instance ${id} has no tag '${tag}'`);
    server.tags = server.tags.filter((other) => other !== tag);
    return NO_CONTENT;
  },
};
