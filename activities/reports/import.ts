// For `muster import`: a spec for each of some servers that Muster did not build. Changes nothing.
import pLimit from 'p-limit';
import type { ImportedServer, ImportReport } from '../../model/reports.js';
import { nameSome } from '../../model/text.js';
import type { Cloud, Server } from '../../openstack/index.js';
import { looksLikeUuid } from '../../openstack/services/fields.js';
import type { ActivityContext } from '../context.js';
import { isBeingDeleted, listAllServers } from '../nova/list.js';
import { isInProject, requireNoOwner } from '../server/import.js';
import { Failure } from '../support/failures.js';
import { byIdOrName } from '../template/names.js';
import { ImportCatalog } from './import-catalog.js';
import { chooseNames } from './import-names.js';
import { describeTemplate } from './import-template.js';

const SERVERS_AT_ONCE = 5;

/** Fails as a whole, so that a part of what was asked for is never taken for all of it. */
export async function describeImports(context: ActivityContext, name: string, asked: string[]): Promise<ImportReport> {
  const pin = await context.pinProject(name);
  const cloud = await context.open(pin);
  const all = await listAllServers(cloud);
  const servers = new Set<Server>();
  for (const text of asked) servers.add(await findServer(cloud, all, text));
  for (const server of servers) requireNoOwner(server, pin.installation);

  const catalog = new ImportCatalog(cloud);
  const named = await chooseNames(context.client, cloud, [...servers]);
  const described = await pLimit(SERVERS_AT_ONCE).map(named, async ({ server, ...chosen }): Promise<ImportedServer> => {
    const notes = chosen.note ? [chosen.note] : [];
    const template = await describeTemplate({ cloud, catalog, server, notes });
    return { spec: { kind: 'Server', name: chosen.name, cloud: name, existing: server.id, server: template }, notes };
  });
  return { cloud: name, servers: described };
}

async function findServer(cloud: Cloud, all: Server[], text: string): Promise<Server> {
  const standing = all.filter((server) => !isBeingDeleted(server));
  const id = looksLikeUuid(text) ? text.toLowerCase() : undefined;
  const byId = standing.filter((server) => server.id === id);
  const matches = byId.length > 0 ? byId : byIdOrName(standing, text);
  const [server, twin] = matches;
  if (twin) {
    const message = `More than one server is named "${text}": ${nameSome(matches.map((match) => match.id))}.`;
    throw new Failure('AmbiguousName', message);
  }
  if (server) return server;

  const elsewhere = id === undefined ? undefined : await cloud.compute.getServer(id);
  if (elsewhere && !(await isInProject(cloud, elsewhere))) {
    throw new Failure('ImportRefused', `Server ${elsewhere.id} belongs to project ${elsewhere.projectId}.`, {
      remedy: "Import it through an entry of the worker's clouds.yaml that logs in to that project.",
    });
  }
  throw new Failure('ImportRefused', `The project of cloud ${cloud.name} has no server "${text}".`, {
    remedy: "Give a name or id that openstack server list shows. Another project's server needs that project's cloud.",
  });
}
