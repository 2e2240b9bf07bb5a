// Hosts and nodes, for `muster plan` and `muster orphans`.
import type { Consent } from '../../model/consent.js';
import { describeCause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { Orphan } from '../../model/reports.js';
import type { HostSpec } from '../../model/spec.js';
import type { Cloud } from '../../openstack/index.js';
import type { Deployment, NodeObservation } from '../../protocol/host.js';
import { DELETABLE_STATES, isStampOf, type NodeStamp } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { classify, isServiceError } from '../support/failures.js';
import { describeRun } from '../temporal/runs.js';
import { checkHost } from '../host/configure.js';
import { hasOtherInstance } from '../ironic/conflicts.js';
import { deleteNode, findNode, removeNodeStamp } from '../ironic/nodes.js';
import { readEarlierHostRun } from '../host/earlier-run.js';
import { findHostNode, openIronic } from '../host/observe.js';
import { stampOn } from '../ironic/stamp.js';

export type HostFacts = NodeObservation & { deployed?: Deployment };

export async function inspectHost(context: ActivityContext, spec: HostSpec, { adopt }: Consent): Promise<HostFacts> {
  const { pin, uuid, deployed } = await readEarlierHostRun(context, spec.cloud, refOf(spec));
  const cloud = await openIronic(context, pin);
  await checkHost(context, cloud, spec, !deployed && !spec.externallyProvisioned);
  const { node, conflict } = await findHostNode(context, cloud, { pin, spec, uuid, adopt });
  return { node, conflict, deployed };
}

/** The nodes that bear this installation's stamp, but whose server or host has no open workflow. */
export async function orphanedNodes(context: ActivityContext, name: string, remove: boolean): Promise<Orphan[]> {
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

async function hasOwner({ client }: ActivityContext, { owner, pool }: NodeStamp): Promise<boolean> {
  const refs = pool ? [owner, refOf({ kind: 'Pool', name: pool })] : [owner];
  return (await Promise.all(refs.map((ref) => describeRun(client, ref)))).some((run) => run?.state === 'open');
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
    if (!stamp || !isStampOf(stamp, owner) || (await hasOwner(context, stamp)))
      return { note: 'Left alone, as it has an owner again.' };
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
