// The names of the specs that `muster import` prints. A server keeps its own name in the cloud.
import type { Client } from '@temporalio/client';
import { NAME_PATTERN, parseMemberName, poolRef, refOf } from '../../model/ref.js';
import type { Cloud, Server } from '../../openstack/index.js';
import { specQuery } from '../../protocol/messages.js';
import { DELETE_ORDER } from '../../protocol/stamp.js';
import { listStableParts } from '../parts/inventory.js';
import { listStamped } from '../server/kinds.js';
import { hasOpenOwner } from './owners.js';

const LONGEST_NAME = 63;

interface NamedServer {
  server: Server;
  name: string;
  /** Why the name is not the server's. */
  note?: string;
}

/** In the order of `servers`. */
export async function chooseNames(client: Client, cloud: Cloud, servers: Server[]): Promise<NamedServer[]> {
  // A workflow would take whatever is stamped with its name for its own.
  const stamped = (await Promise.all([listStamped(cloud, DELETE_ORDER), listStableParts(cloud)])).flat();
  const taken = new Set(stamped.map(({ stamp }) => stamp.server));
  const isLabel = ({ name }: Server): boolean => NAME_PATTERN.test(name);
  const named: NamedServer[] = [];
  // A derived name must not take the one that another server has by right.
  for (const server of [...servers.filter(isLabel), ...servers.filter((each) => !isLabel(each))]) {
    let [name, tries] = [candidate(server, 0), 0];
    while (taken.has(name) || !(await isFreeFor(client, name, server))) name = candidate(server, ++tries);
    taken.add(name);
    const why = isLabel(server) ? 'is taken' : 'is no DNS label';
    const note = `The name "${server.name}" ${why}, so the spec has another. The server keeps its name until it is replaced.`;
    named.push({ server, name, note: name === server.name ? undefined : note });
  }
  return named.sort((a, b) => servers.indexOf(a.server) - servers.indexOf(b.server));
}

/** The suffix comes from the id, so that it is the same at each import. */
function candidate({ id, name }: Server, tries: number): string {
  const suffix = tries === 0 ? '' : `-${labelOf(id).slice(0, 8)}${tries > 1 ? `x${tries}` : ''}`;
  const base = NAME_PATTERN.test(name) ? name : labelOf(name) || 'server';
  return base.slice(0, LONGEST_NAME - suffix.length).replace(/-+$/, '') + suffix;
}

function labelOf(text: string): string {
  const unaccented = text.normalize('NFKD').replace(/\p{M}/gu, '');
  return (unaccented.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-');
}

async function isFreeFor(client: Client, name: string, { id }: Server): Promise<boolean> {
  const [ref, pool] = [refOf({ kind: 'Server', name }), parseMemberName(name)?.pool];
  if (pool && (await hasOpenOwner(client, [poolRef(pool)]))) return false;
  if (!(await hasOpenOwner(client, [ref]))) return true;
  // The workflow may be waiting to import this very server, as after an apply without `--adopt`.
  const spec = await client.workflow.getHandle(ref).query(specQuery);
  return spec.kind === 'Server' && spec.existing === id;
}
