import { z } from 'zod';
import { isTrue, pick, timestamp } from '../formats.js';
import { visibleImage } from '../glance/images.js';
import type { Api, Call, AnonymousCall, Routes } from '../http/api.js';
import { HttpError, namedFault, parse, refuse } from '../http/errors.js';
import { byId, linkedList, matching, paginate } from '../http/lists.js';
import { ACCEPTED, ok, type Reply } from '../http/reply.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { where } from '../state.js';
import type { Volume } from './records.js';
import { beginVolumeDelete, storeVolume, volumeQuotas, volumeUsage } from './volumes.js';

const DELETABLE = ['available', 'error', 'error_restoring', 'error_extending', 'error_managing'];

const DEFAULT_TYPE = { id: 'defa0170-0000-4000-8000-000000000001', name: '__DEFAULT__', is_public: true };

const text = z.string().max(255);
const labels = z
  .object({ name: text.nullable(), description: text.nullable(), metadata: z.record(text, text) })
  .partial();
const newVolume = labels.extend({
  size: z.coerce.number().int().min(1),
  imageRef: z.string().nullish(),
  volume_type: z.string().nullish(),
});
const statusReset = z.object({ 'os-reset_status': z.object({ status: z.string() }) });

function view(volume: Volume): { id: string } & Record<string, unknown> {
  const { id, name, description, metadata, status, imageId, serverId } = volume;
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
    availability_zone: 'nova',
    volume_type: DEFAULT_TYPE.name,
    bootable: String(filled),
    multiattach: false,
    created_at: timestamp(volume.createdAt, '.000000'),
    attachments: status === 'in-use' ? [{ id, volume_id: id, server_id: serverId, device: '/dev/sda' }] : [],
    ...(filled && { volume_image_metadata: { image_id: imageId } }),
  };
}

function find({ state, caller }: Call, id: string): Volume {
  const volume = state.volumes.get(id);
  return volume && mayManage(caller, volume.projectId) ? volume : refuse(404, `Volume ${id} could not be found.`);
}

function requireAdmin({ caller }: Call, rule: string): void {
  if (!isAdmin(caller)) refuse(403, `Policy doesn't allow volume_extension:${rule} to be performed.`);
}

/** The filter is a Python dict, in either kind of quotes. A filter that can't be parsed is ignored. */
function metadataFilter(literal: string): Record<string, string> {
  try {
    return z.record(text, text).parse(JSON.parse(literal.replaceAll("'", '"')));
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

function create({ cloud, caller, body }: Call): Reply {
  const { size, imageRef, volume_type: type, ...given } = parse(z.object({ volume: newVolume }), body).volume;
  if (type && type !== DEFAULT_TYPE.id && type !== DEFAULT_TYPE.name)
    refuse(404, `Volume type with name ${type} could not be found.`);
  const image = imageRef ? visibleImage(cloud.state, caller, imageRef) : undefined;
  if (imageRef && !image) refuse(400, 'Invalid image identifier or unable to access requested image.');
  if (image && image.status !== 'active') refuse(400, `Invalid input received: Image ${image.id} is not active.`);
  if (image && size < image.min_disk) {
    refuse(
      400,
      `Invalid input received: Volume size ${size}GB cannot be smaller than the image minDisk size ${image.min_disk}GB.`,
    );
  }
  const virtualGb = Math.ceil((image?.virtual_size ?? 0) / 2 ** 30);
  if (size < virtualGb) {
    refuse(
      400,
      `Image ${imageRef} is unacceptable: Image virtual size is ${virtualGb}GB and doesn't fit in a volume of size ${size}GB.`,
    );
  }
  const { projectId, userId } = caller;
  const blank = { name: null, description: null, metadata: {} };
  const volume = storeVolume(cloud, { ...blank, ...given, projectId, userId, sizeGb: size, imageId: image?.id });
  return { status: 202, body: { volume: view(volume) } };
}

const routes: Routes = {
  'GET /volumes': (call) => list(call, (volume) => pick(volume, ['id', 'name'])),
  'GET /volumes/detail': (call) => list(call, (volume) => volume),
  'GET /volumes/:id': (call, id) => ok({ volume: view(find(call, id)) }),
  'POST /volumes': create,
  'PUT /volumes/:id': (call, id) =>
    ok({ volume: view(Object.assign(find(call, id), parse(z.object({ volume: labels }), call.body).volume)) }),
  'POST /volumes/:id/action': (call, id) => {
    requireAdmin(call, 'volume_admin_actions:reset_status');
    find(call, id).status = parse(statusReset, call.body)['os-reset_status'].status;
    return ACCEPTED;
  },
  'DELETE /volumes/:id': (call, id) => {
    const volume = find(call, id);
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
    ok({ availabilityZoneInfo: [{ zoneName: 'nova', zoneState: { available: true } }] }),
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
