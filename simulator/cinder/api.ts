import { z } from 'zod';
import { isTrue, pick, timestamp } from '../formats.js';
import type { Api, Call, AnonymousCall, Routes } from '../http/api.js';
import { HttpError, namedFault, parse, refuse } from '../http/errors.js';
import { byId, linkedList, matching, paginate } from '../http/lists.js';
import { ACCEPTED, ok, type Reply } from '../http/reply.js';
import { isAdmin } from '../keystone/records.js';
import { where } from '../state.js';
import { findVolume, requireAdmin } from './access.js';
import { createVolume, DEFAULT_TYPE, labels, metadataSchema } from './create.js';
import { VOLUME_ZONES, type Volume } from './records.js';
import { beginExtend, beginVolumeDelete, volumeQuotas, volumeUsage } from './volumes.js';

const DELETABLE = ['available', 'error', 'error_restoring', 'error_extending', 'error_managing'];

const actions = z
  .object({
    'os-reset_status': z.object({ status: z.string() }),
    'os-extend': z.object({ new_size: z.coerce.number().int() }),
  })
  .partial();

function view(volume: Volume): { id: string } & Record<string, unknown> {
  const { id, name, description, metadata, status, imageId, serverId, device } = volume;
  const filled = imageId !== undefined && status !== 'creating';
  return {
    id,
    name,
    description,
    metadata,
    status,
    size: volume.sizeGb,
    user_id: volume.userId,
    'os-vol-tenant-attr:tenant_id': volume.projectId,
    availability_zone: volume.zone,
    source_volid: volume.sourceId ?? null,
    volume_type: DEFAULT_TYPE.name,
    bootable: String(filled),
    multiattach: false,
    created_at: timestamp(volume.createdAt, '.000000'),
    attachments: ['in-use', 'detaching'].includes(status) ? [{ id, volume_id: id, server_id: serverId, device }] : [],
    ...(filled && { volume_image_metadata: { image_id: imageId } }),
  };
}

/** The filter is a Python dict, in either kind of quotes. A filter that can't be parsed is ignored. */
function metadataFilter(literal: string): Record<string, string> {
  try {
    return metadataSchema.parse(JSON.parse(literal.replaceAll("'", '"')));
  } catch {
    return {};
  }
}

/** Like a Cinder with no filters allowed for non-admins: their filters are ignored, or refused from 3.31 on. */
function allowedFilters({ caller, query, version }: Call): URLSearchParams {
  const given = [...query].filter(([key]) => ['name', 'status', 'metadata'].includes(key));
  if (isAdmin(caller)) return new URLSearchParams(given);
  if (given.length > 0 && version >= 31) {
    refuse(400, `Invalid filters ${given.map(([key]) => key).join(',')} are found in query options.`);
  }
  return new URLSearchParams();
}

function list(call: Call, viewOf: (volume: object) => object): Reply {
  const { state, caller, query } = call;
  const everyProject = isAdmin(caller) && isTrue(query.get('all_tenants'));
  const filters = allowedFilters(call);
  const wanted = Object.entries(metadataFilter(filters.get('metadata') ?? '{}'));
  filters.delete('metadata');
  const volumes = where(
    state.volumes,
    ({ projectId, metadata }) =>
      (everyProject || projectId === caller.projectId) && wanted.every(([key, value]) => metadata[key] === value),
  );
  return ok(linkedList(call, 'volumes', paginate(query, matching(filters, volumes).reverse().map(view), byId), viewOf));
}

const routes: Routes = {
  'GET /volumes': (call) => list(call, (volume) => pick(volume, ['id', 'name'])),
  'GET /volumes/detail': (call) => list(call, (volume) => volume),
  'GET /volumes/:id': (call, id) => ok({ volume: view(findVolume(call, id)) }),
  'POST /volumes': (call) => ({ status: 202, body: { volume: view(createVolume(call)) } }),
  'PUT /volumes/:id': (call, id) =>
    ok({ volume: view(Object.assign(findVolume(call, id), parse(z.object({ volume: labels }), call.body).volume)) }),
  'POST /volumes/:id/action': (call, id) => {
    const { 'os-reset_status': reset, 'os-extend': extend } = parse(actions, call.body);
    if (reset) {
      requireAdmin(call, 'volume_admin_actions:reset_status');
      findVolume(call, id).status = reset.status;
    } else if (extend) beginExtend(call.cloud, findVolume(call, id), extend.new_size);
    else refuse(400, 'There is no such action.');
    return ACCEPTED;
  },
  'GET /volumes/:id/metadata': (call, id) => ok({ metadata: findVolume(call, id).metadata }),
  'POST /volumes/:id/metadata': (call, id) => {
    const { metadata } = parse(z.object({ metadata: metadataSchema }), call.body);
    return ok({ metadata: Object.assign(findVolume(call, id).metadata, metadata) });
  },
  'DELETE /volumes/:id/metadata/:key': (call, id, key) => {
    const { metadata } = findVolume(call, id);
    if (!Object.hasOwn(metadata, key)) refuse(404, `Volume ${id} has no metadata with key ${key}.`);
    delete metadata[key];
    return { status: 200 };
  },
  'DELETE /volumes/:id': (call, id) => {
    const volume = findVolume(call, id);
    if (!DELETABLE.includes(volume.status)) {
      refuse(
        400,
        `Invalid volume: Volume status must be ${DELETABLE.join(' or ')} and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots after volume transfer.`,
      );
    }
    beginVolumeDelete(call.cloud, volume);
    return ACCEPTED;
  },
  'GET /types': () => ok({ volume_types: [DEFAULT_TYPE] }),
  'GET /os-availability-zone': () =>
    ok({ availabilityZoneInfo: VOLUME_ZONES.map((zoneName) => ({ zoneName, zoneState: { available: true } })) }),
  'GET /limits': ({ state, caller }) => {
    const limits = volumeQuotas.of(state, caller.projectId);
    const used = volumeUsage(state, caller.projectId);
    const absolute = {
      maxTotalVolumes: limits.volumes,
      maxTotalVolumeGigabytes: limits.gigabytes,
      totalVolumesUsed: used.volumes,
      totalGigabytesUsed: used.gigabytes,
    };
    return ok({ limits: { rate: [], absolute } });
  },
  'PUT /os-quota-sets/:project': (call, projectId) => {
    requireAdmin(call, 'quotas:update');
    const changes = parse(z.object({ quota_set: z.unknown() }), call.body).quota_set;
    return ok({ quota_set: volumeQuotas.update(call.state, projectId, changes) });
  },
};

/** Cinder serves each path both with and without the caller's project id in front. */
function underV3(plain: Routes): Routes {
  const mounted: Routes = {};
  for (const [route, handle] of Object.entries(plain)) {
    mounted[route.replace(' ', ' /v3')] = handle;
    mounted[route.replace(' ', ' /v3/:project')] = (call, projectId, ...params) =>
      projectId === call.caller.projectId ? handle(call, ...params) : refuse(400, 'Malformed request url');
  }
  return mounted;
}

function versions({ root }: AnonymousCall): object {
  const links = [{ rel: 'self', href: `${root}/v3/` }];
  return { versions: [{ id: 'v3.0', status: 'CURRENT', min_version: '3.0', version: '3.70', links }] };
}

export const cinderApi: Api = {
  name: 'cinder-api',
  prefix: '/volume',
  errorBody: namedFault,
  microversions: {
    serviceType: 'volume',
    major: 3,
    min: 0,
    max: 70,
    refusal: (asked) =>
      new HttpError(406, `Version ${asked} is not supported by the API. Minimum is 3.0 and maximum is 3.70.`),
  },
  anonymousRoutes: { 'GET /': (call) => ({ status: 300, body: versions(call) }) },
  routes: { 'GET /v3': (call) => ok(versions(call)), ...underV3(routes) },
};
