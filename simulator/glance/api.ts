import { z } from 'zod';
import { isTrue, timestamp } from '../formats.js';
import type { Api, Call, AnonymousCall } from '../http/api.js';
import { frameworkError, parse, refuse } from '../http/errors.js';
import { byId, matching, paginate } from '../http/lists.js';
import { created, NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { where } from '../state.js';
import { storeImage, virtualSizeOf, visibleImage } from './images.js';
import type { Image } from './records.js';

const DEFAULT_PAGE_SIZE = 25;

const imageFields = z
  .looseObject({
    id: z.guid(),
    name: z.string().max(255).nullable(),
    visibility: z.enum(['public', 'private', 'shared', 'community']),
    os_hidden: z.boolean(),
    disk_format: z.string().nullable(),
    container_format: z.string().nullable(),
    min_disk: z.int().min(0),
    min_ram: z.int().min(0),
    tags: z.array(z.string()),
  })
  .partial();
const imagePatch = z.array(
  z.object({ op: z.enum(['add', 'replace']), path: z.string().regex(/^\/(?!id$)[^/]+$/), value: z.unknown() }),
);

function find({ state, caller }: Call, id: string): Image {
  return visibleImage(state, caller, id) ?? refuse(404, `No image found with ID ${id}`);
}

function findOwn(call: Call, id: string): Image {
  const image = find(call, id);
  if (!mayManage(call.caller, image.owner)) refuse(403, 'You are not permitted to modify this image.');
  return image;
}

function updateImage(call: Call, image: Image, fields: Partial<Image>): Image {
  return Object.assign(image, fields, { updated_at: timestamp(call.cloud.now) });
}

function readFields(call: Call, input: unknown): Partial<Image> {
  const fields = parse(imageFields, input);
  if ('status' in fields) refuse(403, "Attribute 'status' is read-only.");
  if (fields.visibility === 'public' && !isAdmin(call.caller)) {
    refuse(403, 'You are not authorized to complete publicize_image action.');
  }
  return fields;
}

function view({ members, ...image }: Image): object {
  return image;
}

function list({ state, caller, query }: Call): Reply {
  const filters = new URLSearchParams(query);
  filters.set('os_hidden', String(isTrue(query.get('os_hidden'))));
  if (query.get('visibility') === 'all') filters.delete('visibility');
  const wantedStatus = query.get('member_status') ?? 'accepted';
  const listed = where(
    state.images,
    (image) =>
      visibleImage(state, caller, image.id) !== undefined &&
      (image.visibility !== 'community' || query.has('visibility') || image.owner === caller.projectId) &&
      (wantedStatus === 'all' || (image.members?.[caller.projectId] ?? wantedStatus) === wantedStatus) &&
      query.getAll('tag').every((tag) => image.tags.includes(tag)),
  );
  const { rows, nextQuery } = paginate(query, matching(filters, listed).reverse(), byId, DEFAULT_PAGE_SIZE);
  return ok({ images: rows.map(view), first: '/v2/images', ...(nextQuery && { next: `/v2/images?${nextQuery}` }) });
}

function setActivation(call: Call, id: string, status: Image['status']): Reply {
  const image = findOwn(call, id);
  if (image.status === 'queued') refuse(403, "Not allowed to deactivate image in status 'queued'");
  updateImage(call, image, { status });
  return NO_CONTENT;
}

function versions({ root }: AnonymousCall): object {
  const links = [{ rel: 'self', href: `${root}/v2/` }];
  return {
    versions: [
      { id: 'v2.15', status: 'CURRENT', links },
      { id: 'v2.0', status: 'SUPPORTED', links },
    ],
  };
}

export const glanceApi: Api = {
  name: 'glance',
  prefix: '/image',
  errorBody: frameworkError,
  anonymousRoutes: {
    'GET /': (call) => ({ status: 300, body: versions(call) }),
    'GET /versions': (call) => ok(versions(call)),
  },
  routes: {
    'GET /v2/images': list,
    'GET /v2/images/:id': (call, id) => ok(view(find(call, id))),
    'POST /v2/images': (call) => {
      const fields = readFields(call, call.body);
      if (call.state.images.has(fields.id ?? '')) refuse(409, `Image with identifier ${fields.id} already exists!`);
      return created(storeImage(call.cloud, { owner: call.caller.projectId, ...fields }));
    },
    'PATCH /v2/images/:id': (call, id) => {
      const fields = Object.fromEntries(parse(imagePatch, call.body).map(({ path, value }) => [path.slice(1), value]));
      return ok(view(updateImage(call, findOwn(call, id), readFields(call, fields))));
    },
    'PUT /v2/images/:id/file': (call, id) => {
      const image = findOwn(call, id);
      if (!Buffer.isBuffer(call.body)) refuse(415, 'Content-Type must be application/octet-stream');
      if (image.status !== 'queued')
        refuse(409, `Image status transition from ${image.status} to saving is not allowed`);
      if (!image.disk_format || !image.container_format) {
        refuse(400, 'Properties disk_format, container_format must be set prior to saving data.');
      }
      updateImage(call, image, {
        status: 'active',
        size: call.body.length,
        virtual_size: virtualSizeOf(image, call.body),
      });
      return NO_CONTENT;
    },
    'POST /v2/images/:id/members': (call, id) => {
      const { member } = parse(z.object({ member: z.string() }), call.body);
      (findOwn(call, id).members ??= {})[member] = 'pending';
      return ok({ image_id: id, member_id: member, status: 'pending' });
    },
    'PUT /v2/images/:id/members/:member': (call, id, member) => {
      const { status } = parse(z.object({ status: z.enum(['pending', 'accepted', 'rejected']) }), call.body);
      const { members } = find(call, id);
      if (!members?.[member] || !mayManage(call.caller, member)) refuse(404, `Image member ${member} not found.`);
      members[member] = status;
      return ok({ image_id: id, member_id: member, status });
    },
    'POST /v2/images/:id/actions/deactivate': (call, id) => setActivation(call, id, 'deactivated'),
    'POST /v2/images/:id/actions/reactivate': (call, id) => setActivation(call, id, 'active'),
    'DELETE /v2/images/:id': (call, id) => {
      call.state.images.delete(findOwn(call, id).id);
      return NO_CONTENT;
    },
  },
};
