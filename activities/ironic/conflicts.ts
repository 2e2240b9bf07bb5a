// Ironic's 409s carry no type, so each is told from the others by reading what it is about.
import type { Baremetal, Cloud, Node } from '../../openstack/index.js';
import { isStampOf, type NodeOwner } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { Failure, isServiceError, faultDetails } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { describeRun } from '../temporal/runs.js';
import { nameOf, stampOn } from './stamp.js';

/** Who wants a node, and on what terms. */
export interface NodeRequester extends NodeOwner {
  /** The `instance_uuid` that it may have. */
  instance?: string;
  /** The spec asks for this node, so it needs no stamp of ours. */
  named?: boolean;
  adopt?: boolean;
}

/** Whether its `instance_uuid` was set by someone else. */
export function hasOtherInstance(node: Node, requester: NodeRequester): boolean {
  const stamp = stampOn(node);
  const own = [undefined, requester.instance, isStampOf(stamp, requester) ? stamp?.instance : undefined];
  return !own.includes(node.instanceUuid);
}

/** Why the requester cannot have the node without consent. */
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

/** Throws unless the node is the requester's own, or may become so. Consent never takes it from an owner that is at work. */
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

/** An instance can be on one node only, and Ironic's refusal does not say which has it. */
export async function requireInstanceFree(cloud: Cloud, instanceUuid: string, nodeUuid: string): Promise<void> {
  const holder = (await cloud.baremetal.listNodes({ instanceUuid })).find(({ uuid }) => uuid !== nodeUuid);
  if (!holder) return;
  const message = `Instance ${instanceUuid} is associated with node ${nameOf(holder)}, so node ${nodeUuid} cannot have it.`;
  const remedy = `Free it with: openstack baremetal node unset --instance-uuid ${holder.uuid}`;
  throw new Failure('NodeAssociated', message, { remedy });
}

export function nodeBusy(node: Node, words: { fault?: string; requestId?: string } = {}): Failure {
  const lock = node.reservation ? ` and locked by conductor ${node.reservation}` : '';
  return new Failure(
    'NodeBusy',
    `Node ${nameOf(node)} is busy: it is in state "${node.provisionState}"${lock}.`,
    words,
  );
}

/**
 * Sends one write about a node. `explain` throws the conflict that a 409 stands for, if it finds one. What is left
 * is a lock or a transition, which may be over by the time anyone looks, and is tried again.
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
    // A verb that was repeated, or overtaken, is refused as not fitting the state.
    if (error.status === 400 && now.provisionState === node.provisionState) throw error;
    await explain?.(now);
    throw nodeBusy(now, faultDetails(error));
  }
}
