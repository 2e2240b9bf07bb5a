// The ports of hosts in `muster orphans`.
import type { OrphanedPort } from '../../model/reports.js';
import type { Cloud, Port } from '../../openstack/index.js';
import { isStampOf, type NodeOwner } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { deletePorts, ownerOfPort } from '../host/ports.js';
import { stampOn } from '../ironic/stamp.js';
import { asPortPart, listAllPorts } from '../parts/inventory.js';
import { deleteOrphan, hasOpenOwner } from './owners.js';

/** Call this after the orphaned nodes have been removed, as a port stays for as long as its node does. */
export async function findOrphanedHostPorts(
  context: ActivityContext,
  cloud: Cloud,
  remove: boolean,
): Promise<OrphanedPort[]> {
  const orphans: OrphanedPort[] = [];
  for (const port of await listAllPorts(cloud)) {
    const stamp = ownerOfPort(port);
    if (stamp?.installation !== context.options.installation || (await hasOpenOwner(context.client, [stamp.owner])))
      continue;
    const note = remove ? await deleteOne(context, cloud, port, stamp) : undefined;
    const { name } = asPortPart(port);
    orphans.push({ kind: 'port', id: port.id, name, owner: stamp.owner, deleted: remove && !note, note });
  }
  return orphans;
}

/** Returns why the port is not gone, if it is not. */
function deleteOne(context: ActivityContext, cloud: Cloud, port: Port, stamp: NodeOwner): Promise<string | undefined> {
  return deleteOrphan(context.client, [stamp.owner], undefined, async () => {
    const hasNode = (await cloud.baremetal.listNodes()).some((node) => isStampOf(stampOn(node), stamp));
    if (hasNode || port.boundTo) return 'Left alone, as its machine may be using it.';
    await deletePorts(cloud, [port]);
    return undefined;
  });
}
