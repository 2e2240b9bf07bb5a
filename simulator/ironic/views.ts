import { isTrue, pick } from '../formats.js';
import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { paginate } from '../http/lists.js';
import { ok, type Reply } from '../http/reply.js';
import type { Fields } from './records.js';

const SECRET_KEY = /password|secret|token|private_key|configdrive/i;

export function masked(fields: Fields): Fields {
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, SECRET_KEY.test(key) ? '******' : value]),
  );
}

/** A resource with its links, cut down to the `fields` that were asked for, or else to `defaultFields`. */
export function resourceView(call: Call, collection: string, row: { uuid: string }, defaultFields?: string[]): object {
  const wanted = call.query.get('fields')?.split(',') ?? defaultFields;
  const unknown = wanted?.filter((field) => !(field in row)) ?? [];
  if (unknown.length > 0) refuse(400, `Field ${unknown[0]} is not a valid field.`);
  const links = [{ rel: 'self', href: `${call.root}/v1/${collection}/${row.uuid}` }];
  return { ...(wanted ? pick(row, wanted) : row), links };
}

export function listed(call: Call, collection: string, rows: { uuid: string }[], briefFields: string[]): Reply {
  const detail = call.path.endsWith('/detail') || isTrue(call.query.get('detail'));
  if (detail && call.query.has('fields')) refuse(400, "Can't specify ?detail=True and fields in the same request.");
  const page = paginate(call.query, rows, ({ uuid }) => uuid);
  return ok({
    [collection]: page.rows.map((row) => resourceView(call, collection, row, detail ? undefined : briefFields)),
    ...(page.nextQuery && { next: `${call.root}${call.path}?${page.nextQuery}` }),
  });
}
