import { z } from 'zod';
import { pick } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { byId, linkedList, matching, paginate } from '../http/lists.js';
import { created, NO_CONTENT, ok } from '../http/reply.js';
import { isAdmin, mayManage } from '../keystone/records.js';
import { where, type State } from '../state.js';
import { requireRoom, tableOf, type Kind } from './quota.js';
import { newResource } from './new-resource.js';
import type { Resource } from './records.js';

/** What differs between Neutron's resources. Listing, visibility, quota and tags are the same for all. */
export interface Collection<Row extends Resource> {
  kind: Kind;
  /** The resource's name in error messages. */
  label: string;
  /** The start of the resource's error types, which end in a word such as `NotFound`. */
  errorPrefix: string;
  isShared?(state: State, row: Row): boolean;
  /** Fields that the API works out from other records. */
  derived?(state: State, row: Row): object;
  beforeList?(call: Call): void;
  create(call: Call, base: Resource, fields: unknown): Row;
  update?(call: Call, row: Row, fields: unknown): void;
  remove(call: Call, row: Row): void;
}

const text = z.string().max(255).optional();
const commonFields = z.looseObject({ name: text, description: text, project_id: text, tenant_id: text });

export function denyByPolicy(rule: string): never {
  return refuse(403, `${rule} is disallowed by policy`, 'PolicyNotAuthorized');
}

function rowsOf<Row extends Resource>(state: State, collection: Collection<Row>): Map<string, Row> {
  return tableOf(state, collection.kind) as Map<string, Row>;
}

function isVisible<Row extends Resource>(call: Call, collection: Collection<Row>, row: Row): boolean {
  return mayManage(call.caller, row.project_id) || (collection.isShared?.(call.state, row) ?? false);
}

export function findVisible<Row extends Resource>(call: Call, collection: Collection<Row>, id: string): Row {
  const row = rowsOf(call.state, collection).get(id);
  if (row && isVisible(call, collection, row)) return row;
  return refuse(404, `${collection.label} ${id} could not be found.`, `${collection.errorPrefix}NotFound`);
}

export function collectionRoutes<Row extends Resource>(collection: Collection<Row>): Routes {
  const { kind } = collection;
  const path = `/v2.0/${kind.replace('_', '-')}s`;

  const view = ({ query, state }: Call, row: Row & { internal?: unknown }): object => {
    const { internal, ...shown } = { ...row, ...collection.derived?.(state, row) };
    return query.has('fields') ? pick(shown, query.getAll('fields')) : shown;
  };

  const readFields = (call: Call): z.infer<typeof commonFields> =>
    parse(commonFields, parse(z.record(z.string(), z.unknown()), call.body)[kind]);

  const findOwn = (call: Call, id: string, action: string): Row => {
    const row = findVisible(call, collection, id);
    return mayManage(call.caller, row.project_id) ? row : denyByPolicy(`rule:${action}_${kind}`);
  };

  return {
    [`GET ${path}`]: (call) => {
      collection.beforeList?.(call);
      const filters = new URLSearchParams(call.query);
      const tags = filters.get('tags')?.split(',') ?? [];
      filters.delete('tags');
      const rows = where(
        rowsOf(call.state, collection),
        (row) => isVisible(call, collection, row) && tags.every((tag) => row.tags.includes(tag)),
      );
      const page = paginate(call.query, matching(filters, rows), byId);
      return ok(linkedList(call, `${kind}s`, page, (row) => view(call, row)));
    },
    [`GET ${path}/:id`]: (call, id) => ok({ [kind]: view(call, findVisible(call, collection, id)) }),
    [`POST ${path}`]: (call) => {
      const fields = readFields(call);
      if ('id' in fields) refuse(400, "Attribute 'id' not allowed in POST");
      const projectId = fields.project_id ?? fields.tenant_id ?? call.caller.projectId;
      if (projectId !== call.caller.projectId && !isAdmin(call.caller)) {
        refuse(
          400,
          "Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges",
        );
      }
      requireRoom(call.state, projectId, kind);
      const row = collection.create(call, newResource(call.cloud, projectId, fields.description), fields);
      return created({ [kind]: view(call, row) });
    },
    [`PUT ${path}/:id`]: (call, id) => {
      const row = findOwn(call, id, 'update');
      const fields = readFields(call);
      collection.update?.(call, row, fields);
      return ok({ [kind]: view(call, Object.assign(row, pick(fields, ['name', 'description']))) });
    },
    [`PUT ${path}/:id/tags`]: (call, id) => {
      const { tags } = parse(z.object({ tags: z.array(z.string().max(255)) }), call.body);
      findOwn(call, id, 'update').tags = tags;
      return ok({ tags });
    },
    [`DELETE ${path}/:id`]: (call, id) => {
      collection.remove(call, findOwn(call, id, 'delete'));
      return NO_CONTENT;
    },
  };
}
