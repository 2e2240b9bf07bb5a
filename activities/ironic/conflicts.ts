// Who may own a node, and what a 409 means. Ironic's 409s have no type, so the node is read to tell them apart.
import type { Baremetal, Cloud, Node } from '../../openstack/index.js';
import { isStampOf, type NodeOwner } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { Failure, isServiceError, faultDetails } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { describeRun } from '../temporal/runs.js';
import { nameOf, stampOn } from './stamp.js';

/** The server or host that wants to own a node, and on what terms. */
export interface NodeRequester extends NodeOwner {
  /** The `instance_uuid` that the requester gives its node. */
  instance?: string;
  /** The spec names this node, so the node may be taken although it has no stamp. */
  named?: boolean;
  adopt?: boolean;
}

/** Whether someone other than the requester set the node's `instance_uuid`. */
export function hasOtherInstance(node: Node, requester: NodeRequester): boolean {
  const stamp = stampOn(node);
  const own = [undefined, requester.instance, isStampOf(stamp, requester) ? stamp?.instance : undefined];
  return !own.includes(node.instanceUuid);
}

/** Why the requester cannot have the node without `--adopt`. */
export function ownershipConflict(node: Node, requester: NodeRequester): Failure | undefined {
  const stamp = stampOn(node);
  const holder =
    stamp && !isStampOf(stamp, requester) ? `${stamp.owner} of installation ${stamp.installation}` : undefined;
  if (hasOtherInstance(node, requester)) {
    const association = `Node ${nameOf(node)} is associated with instance ${node.instanceUuid}`;
    const message = `${association}${requester.instance ? `, not ${requester.instance}` : ''}.`;
    const remedy = `If that instance is stale, apply again with --adopt, or run: openstack baremetal node unset --instance-uuid ${node.uuid}`;
    return new Failure('NodeAssociated', holder ? `${message} It belongs to ${holder}.` : message, { remedy });
  }
  if (holder) return new Failure('ForeignOwner', `Node ${nameOf(node)} belongs to ${holder}.`);
  if (stamp || requester.named) return undefined;
  return new Failure('ForeignOwner', `Node ${nameOf(node)} is already in Ironic, and bears no stamp of Muster's.`, {
    remedy: 'If it is the same machine, apply again with --adopt. If not, rename or remove that node.',
  });
}

/**
 * Throws unless the requester owns the node or may take it. Even `--adopt` never takes a node from another open
 * workflow of this installation.
 */
export async function requireMayOwn({ client }: ActivityContext, node: Node, requester: NodeRequester): Promise<void> {
  const conflict = ownershipConflict(node, requester);
  if (!conflict) return;
  const stamp = stampOn(node);
  const sibling =
    stamp?.installation === requester.installation && stamp.owner !== requester.owner ? stamp.owner : undefined;
  if (sibling && (await describeRun(client, sibling))?.state === 'open') {
    const remedy = `Correct the spec, or first give the node up with: muster delete --keep ${sibling}`;
    throw new Failure(conflict.cause.reason, conflict.message, { remedy });
  }
  if (!requester.adopt) throw conflict;
}

/** An instance can be on only one node, and Ironic's refusal does not say which node has it. */
export async function requireInstanceFree(cloud: Cloud, instanceUuid: string, nodeUuid: string): Promise<void> {
  const holder = (await cloud.baremetal.listNodes({ instanceUuid })).find(({ uuid }) => uuid !== nodeUuid);
  if (!holder) return;
  const message = `Instance ${instanceUuid} is associated with node ${nameOf(holder)}, so node ${nodeUuid} cannot have it.`;
  const remedy = `Free it with: openstack baremetal node unset --instance-uuid ${holder.uuid}`;
  throw new Failure('NodeAssociated', message, { remedy });
}

export function nodeBusy(node: Node, details: { fault?: string; requestId?: string } = {}): Failure {
  const lock = node.reservation ? ` and locked by conductor ${node.reservation}` : '';
  return new Failure(
    'NodeBusy',
    `Node ${nameOf(node)} is busy: it is in state "${node.provisionState}"${lock}.`,
    details,
  );
}

/**
 * Sends one write about a node. After a 409, `explain` may throw the conflict that it finds. Otherwise the cause was a
 * lock or a state transition, which may be over by the time the node is read, and the write is retried as NodeBusy.
 */
export async function writeToNode<T>(
  cloud: Cloud,
  node: Node,
  write: (ironic: Baremetal) => Promise<T>,
  explain?: (now: Node) => Promise<void> | void,
): Promise<T> {
  try {
    return await write(cloudForWrite(cloud).baremetal);
  } catch (error) {
    if (!isServiceError(error, 400, 409)) throw error;
    const now = (await cloud.baremetal.getNode(node.uuid)) ?? node;
    // Ironic answers 400 to a verb that no longer fits the state, because it was repeated or overtaken. A 400 with the
    // state unchanged is a real refusal.
    if (error.status === 400 && now.provisionState === node.provisionState) throw error;
    await explain?.(now);
    throw nodeBusy(now, faultDetails(error));
  }
}
