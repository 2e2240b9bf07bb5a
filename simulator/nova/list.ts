import { isTrue, parseTime } from '../formats.js';
import type { Call } from '../http/api.js';
import { refuse } from '../http/errors.js';
import { byId, firstPage, linkedList, type Page } from '../http/lists.js';
import { ok, type Reply } from '../http/reply.js';
import { isAdmin } from '../keystone/records.js';
import { requireAdmin, requireRunning } from './access.js';
import type { Server } from './records.js';
import { serverLinks, serverViewer, statusOf } from './views.js';

type Test = (server: Server) => boolean;

/** Nova silently ignores any other filter, and any filter that is too new for the request's microversion. */
const FILTERS: Record<string, { since?: number; test(value: string): Test }> = {
  name: { test: nameTest },
  status: { test: (value) => (server) => statusOf(server) === value.toUpperCase() },
  image: { test: (value) => (server) => server.imageId === value },
  flavor: { test: (value) => (server) => server.flavor.id === value },
  tags: { since: 26, test: (value) => (server) => value.split(',').every((tag) => hasTag(server, tag)) },
  'tags-any': { since: 26, test: (value) => (server) => value.split(',').some((tag) => hasTag(server, tag)) },
  'not-tags': { since: 26, test: (value) => (server) => !value.split(',').every((tag) => hasTag(server, tag)) },
  'changes-since': { test: changedSinceTest },
};

// Once a server has reached the database, its name and tags are matched case-insensitively.
function hasTag({ stage, tags }: Server, tag: string): boolean {
  return stage === 'request' ? tags.includes(tag) : tags.some((own) => own.toLowerCase() === tag.toLowerCase());
}

function nameTest(pattern: string): Test {
  try {
    const [exact, anyCase] = [new RegExp(pattern), new RegExp(pattern, 'i')];
    return ({ stage, name }) => (stage === 'request' ? exact : anyCase).test(name);
  } catch {
    return refuse(400, `Invalid input for query parameters name. Value: ${pattern}. '${pattern}' is not a 'regex'`);
  }
}

function changedSinceTest(value: string): Test {
  const since = parseTime(value);
  if (Number.isNaN(since)) {
    refuse(400, `Invalid input for query parameters changes-since. Value: ${value}. '${value}' is not a 'date-time'`);
  }
  // The database keeps whole seconds.
  return ({ stage, updatedAt }) => stage === 'request' || updatedAt - (updatedAt % 1000) >= since;
}

function projectTest(call: Call): Test {
  const { query, caller } = call;
  if (query.get('all_tenants') !== '' && !isTrue(query.get('all_tenants'))) {
    return ({ projectId }) => projectId === caller.projectId;
  }
  requireAdmin(call, 'servers:detail:get_all_tenants');
  const wanted = query.get('project_id') ?? query.get('tenant_id');
  return ({ projectId }) => wanted === null || projectId === wanted;
}

function markerTest({ state, query }: Call): Test {
  const id = query.get('marker');
  if (id === null) return () => true;
  const marker = state.servers.get(id) ?? state.deletedServers.get(id) ?? refuse(400, `marker [${id}] not found`);
  return ({ serial }) => serial < marker.serial;
}

function select(call: Call): Page<Server> {
  const { state, query, version } = call;
  const onlyDeleted = query.get('status')?.toUpperCase() === 'DELETED';
  if (onlyDeleted && !isAdmin(call.caller)) refuse(403, 'Only administrators may list deleted instances');
  const tests = [projectTest(call), markerTest(call)];
  for (const [key, filter] of Object.entries(FILTERS)) {
    const value = query.get(key);
    if (value !== null && version >= (filter.since ?? 0)) tests.push(filter.test(value));
  }
  const deleted = onlyDeleted || query.has('changes-since') ? state.deletedServers.values() : [];
  const servers = [...state.servers.values(), ...deleted].filter((server) => tests.every((test) => test(server)));
  const newestFirst = servers.sort((a, b) => b.serial - a.serial);
  return firstPage(query, newestFirst, byId);
}

export function listServers(call: Call): Reply {
  const brief = (server: Server): object => ({ id: server.id, name: server.name, links: serverLinks(call, server) });
  return ok(linkedList(call, 'servers', select(call), brief));
}

export function listServerDetails(call: Call): Reply {
  const page = select(call);
  // Nova asks Neutron for the security groups of whatever it shows in detail.
  if (page.rows.length > 0) requireRunning(call, 'neutron');
  return ok(linkedList(call, 'servers', page, serverViewer(call, 'list')));
}
