import type { AnonymousCall } from './api.js';
import { refuse } from './errors.js';

export const MAX_PAGE_SIZE = 1000;

export interface Page<Row> {
  rows: Row[];
  /** The query for the next page. Like the real services, a full page has this query even if it is the last page. */
  nextQuery?: string;
}

export function paginate<Row>(
  query: URLSearchParams,
  rows: Row[],
  idOf: (row: Row) => string,
  defaultSize = MAX_PAGE_SIZE,
): Page<Row> {
  const marker = query.get('marker');
  const start = marker === null ? 0 : rows.findIndex((row) => idOf(row) === marker) + 1;
  if (marker !== null && start === 0) refuse(400, `marker [${marker}] not found`);
  return firstPage(query, rows.slice(start), idOf, defaultSize);
}

/** The first page of `rows`. The caller has already dropped the rows up to the marker. */
export function firstPage<Row>(
  query: URLSearchParams,
  rows: Row[],
  idOf: (row: Row) => string,
  defaultSize = MAX_PAGE_SIZE,
): Page<Row> {
  const limit = query.get('limit') ?? '0';
  if (!/^\d+$/.test(limit)) refuse(400, `Invalid input for query parameters limit. Value: ${limit}.`);
  const size = Math.min(Number(limit) || defaultSize, MAX_PAGE_SIZE);
  const last = rows[size - 1];
  if (last === undefined) return { rows };
  const next = new URLSearchParams(query);
  next.set('marker', idOf(last));
  return { rows: rows.slice(0, size), nextQuery: next.toString() };
}

/** A list as Nova, Neutron and Cinder send it. */
export function linkedList<Row>(call: AnonymousCall, key: string, page: Page<Row>, view: (row: Row) => object): object {
  const links = page.nextQuery && [{ rel: 'next', href: `${call.root}${call.path}?${page.nextQuery}` }];
  return { [key]: page.rows.map(view), ...(links && { [`${key}_links`]: links }) };
}

/** Treats each query parameter that names a field as a filter on it. A repeated parameter means "any of these". */
export function matching<Row extends object>(query: URLSearchParams, rows: Row[]): Row[] {
  const filters = [...new Set(query.keys())].map((key) => ({ key, wanted: query.getAll(key) }));
  return rows.filter((row) =>
    filters.every(({ key, wanted }) => {
      if (!Object.hasOwn(row, key)) return true;
      const value = (row as Record<string, unknown>)[key];
      return wanted.some((text) => String(value) === (typeof value === 'boolean' ? text.toLowerCase() : text));
    }),
  );
}

export function byId(row: { id: string }): string {
  return row.id;
}
