// A run that was restored or reset cannot tell that from its state. So these checks come before a server or a boot
// volume is created.
import type { Client } from '@temporalio/client';
import type { Cloud, Server } from '../../openstack/index.js';
import { isLiveServer, isSameOwner, type Owner, type StampedResource } from '../../protocol/stamp.js';
import { asStampedServer, isStranger, listAllServers, listNames, projectSize } from '../nova/list.js';
import { readServerById } from '../nova/read.js';
import { Batcher } from '../support/batcher.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { memoize } from '../support/memoize.js';
import { describeCaller } from '../temporal/runs.js';

/**
 * A larger project is listed only by name prefix. An empty list must then be trusted, as the usage cannot confirm it.
 */
const MAX_LISTED_WHOLE = 200;

/** Nova's name filter is a regular expression on some clouds and a substring on others. A plain prefix suits both. */
function commonPrefix(names: string[]): string {
  return names.reduce((prefix, name) => {
    while (!name.startsWith(prefix)) prefix = prefix.slice(0, -1);
    return prefix;
  });
}

const namesOf = memoize(
  (cloud: Cloud) =>
    new Batcher((wanted: string[]) => {
      const containing = projectSize(cloud) > MAX_LISTED_WHOLE ? commonPrefix(wanted) : '';
      return containing ? cloud.compute.listServerNames({ containing }) : listNames(cloud);
    }),
);

/** The owner's live server, if any. Concurrent callers share one list of names, which begins after they called. */
export async function findExistingServer(cloud: Cloud, owner: Owner): Promise<StampedResource | undefined> {
  return (await findByName(cloud, owner)).existing;
}

/** The same, and the id of a server of that name which has no stamp. */
export async function findByName(
  cloud: Cloud,
  owner: Owner,
): Promise<{ existing?: StampedResource; strangerId?: string }> {
  const namesakes = await listNamesakes(cloud, owner.server);
  const stamped = namesakes.flatMap((server) => asStampedServer(server) ?? []);
  const existing = stamped.find((server) => isLiveServer(server) && isSameOwner(server.stamp, owner));
  return { existing, strangerId: namesakes.find(isStranger)?.id };
}

export async function listNamesakes(cloud: Cloud, name: string, exceptId?: string): Promise<Server[]> {
  const named = (await namesOf(cloud).add(name)).filter((server) => server.name === name && server.id !== exceptId);
  const detailed = named.length > 0 ? await listAllServers(cloud) : [];
  const servers: Server[] = [];
  for (const { id } of named) {
    const server = detailed.find((listed) => listed.id === id) ?? (await readServerById(cloud, id));
    if (server) servers.push(server);
  }
  return servers;
}

/** Temporal's Reset terminates a run at any instant, and that run's create may not have reached the cloud yet. */
export async function requireSettledSinceReset(client: Client): Promise<void> {
  const { resetAtMs, memo } = (await describeCaller(client)) ?? {};
  const settledAtMs = resetAtMs ? resetAtMs + (memo?.hold?.graceMs ?? 0) : 0;
  if (activityNow() >= settledAtMs) return;
  throw new Failure('HistoryOutdated', 'The workflow was reset, and a create from before may still be on its way.', {
    remedy: `Nothing to do: it is looked for until ${new Date(settledAtMs).toISOString()}, and only then sent again.`,
    needsPerson: false,
  });
}
