// The Ironic nodes in `muster orphans`.
import { describeCause } from '../../model/reasons.js';
import type { Orphan } from '../../model/reports.js';
import type { Cloud } from '../../openstack/index.js';
import { DELETABLE_STATES, isStampOf, type NodeStamp } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { hasOtherInstance } from '../ironic/conflicts.js';
import { deleteNode, findNode, removeNodeStamp } from '../ironic/nodes.js';
import { stampOn } from '../ironic/stamp.js';
import { classify, isServiceError } from '../support/failures.js';
import { hasOpenOwner, objectToDelete, ownerRefs } from './owners.js';

/** The nodes that bear this installation's stamp, but whose server or host has no open workflow. */
export async function findOrphanedNodes(context: ActivityContext, name: string, remove: boolean): Promise<Orphan[]> {
  const cloud = await context.openByName(name);
  if (!(await cloud.has('baremetal'))) return [];
  const nodes = await cloud.baremetal.listNodes().catch((error: unknown) => {
    // Most users of a cloud may not use its Ironic, and so have stamped no node.
    if (isServiceError(error, 403)) return [];
    throw error;
  });
  const orphans: Orphan[] = [];
  for (const node of nodes) {
    const stamp = stampOn(node);
    if (stamp?.installation !== context.options.installation || (await hasOwner(context, stamp))) continue;
    const outcome = remove ? await removeOrphan(context, cloud, node.uuid, stamp) : {};
    const { uuid: id, name = id } = node;
    orphans.push({ kind: 'node', id, name, owner: stamp.owner, deleted: false, ...outcome });
  }
  return orphans;
}

function hasOwner({ client }: ActivityContext, { owner, pool }: NodeStamp): Promise<boolean> {
  return hasOpenOwner(client, ownerRefs(owner, pool));
}

async function removeOrphan(
  context: ActivityContext,
  cloud: Cloud,
  uuid: string,
  owner: NodeStamp,
): Promise<Partial<Orphan>> {
  try {
    const node = await findNode(cloud, uuid);
    if (!node) return { deleted: true };
    const stamp = stampOn(node);
    if (!stamp || !isStampOf(stamp, owner)) return { note: 'Left alone, as it has an owner again.' };
    const objection = await objectToDelete(context.client, ownerRefs(stamp.owner, stamp.pool));
    if (objection) return { note: objection };
    if (
      stamp.adoptOnly ||
      node.maintenance ||
      hasOtherInstance(node, stamp) ||
      !DELETABLE_STATES.includes(node.provisionState)
    ) {
      return {
        note: `Left alone, as it may be in use (${node.provisionState}). Apply its spec again, then delete that.`,
      };
    }
    if (stamp.enrolled) return await deleteNode(cloud, node).then(() => ({ deleted: true }));
    await removeNodeStamp(cloud, node, { dissociate: true });
    return { released: true, note: 'Released and not deleted, as Muster did not enroll it.' };
  } catch (error) {
    return { note: describeCause(classify(error)) };
  }
}
