// A host's activities. Each that changes the node returns the node as it is afterwards, for the workflow's next decision.
import type { Cause } from '../../model/reasons.js';
import type { Address, Leftover } from '../../model/status.js';
import type { Cloud, Node } from '../../openstack/index.js';
import { IDLE_STATES, type DiskMarks, type NodeChange, type NodeObservation } from '../../protocol/host.js';
import { isStampOf } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { findNode } from '../ironic/nodes.js';
import { stampOn } from '../ironic/stamp.js';
import { pollUntil } from '../support/poll-until.js';
import { applyChange, beforeDeploy } from './changes.js';
import { enrollAndConfigure } from './configure.js';
import { findHostNode, observeNode, requesterOf, type HostRequest } from './observe.js';
import { lookAhead } from './obstacles.js';
import { openIronic } from './pin.js';
import { pollNode } from './poll.js';
import { connectNode, deletePorts, detachPorts, leftoverOfPort, listOwnPorts, unstampPorts } from './ports.js';
import { isMoving, nodeDigest } from './view.js';

export type ChangeResult = NodeObservation & { changed: boolean };

export async function readHost(context: ActivityContext, request: HostRequest): Promise<NodeObservation> {
  return findHostNode(context, await openIronic(context, request.pin), request);
}

export async function enrollHost(
  context: ActivityContext,
  request: HostRequest,
  marks: DiskMarks,
): Promise<ChangeResult> {
  const cloud = await openIronic(context, request.pin);
  const node = await enrollAndConfigure(context, cloud, request, marks);
  return { ...(await observeOrSearch(context, cloud, request, node || undefined)), changed: node !== false };
}

/** Does nothing if the node's digest is no longer `seen`, as it was when the workflow chose the change. */
export async function changeNode(
  context: ActivityContext,
  request: HostRequest,
  change: NodeChange,
  seen: string | undefined,
): Promise<ChangeResult> {
  const cloud = await openIronic(context, request.pin);
  const node = await findNode(cloud, request.uuid);
  const unchanged =
    node !== undefined &&
    (request.enrolledAt ?? node.createdAt) === node.createdAt &&
    (nodeDigest(node) === seen || (change.do === 'deploy' && nodeDigest(beforeDeploy(node, request)) === seen));
  if (unchanged) await applyChange(context, cloud, request, node, change);
  const now = unchanged ? await findNode(cloud, node.uuid) : node;
  return { ...(await observeOrSearch(context, cloud, request, now)), changed: unchanged };
}

/** Returns when Ironic has finished with the node or has moved it out of `state`, or else at `untilMs`. */
export async function awaitNode(
  context: ActivityContext,
  request: HostRequest & { uuid: string },
  state: string,
  sinceMs: number,
  untilMs: number,
): Promise<NodeObservation> {
  const cloud = await openIronic(context, request.pin);
  let node: Node | undefined;
  const isDone = async (): Promise<true | undefined> => {
    node = await pollNode(cloud, request.uuid, sinceMs);
    const atWork = node?.provisionState === state && (isMoving(node) || node.targetPowerState || node.reservation);
    return atWork ? undefined : true;
  };
  await pollUntil(untilMs, isDone);
  // The list lacks the enrollment time, which tells this node from a later node with the same uuid.
  return observeOrSearch(context, cloud, request, node && (await findNode(cloud, node.uuid)));
}

/** What would stop the host later on its way to the request's spec. */
export async function findObstacle(context: ActivityContext, request: HostRequest): Promise<Cause | undefined> {
  const cloud = await openIronic(context, request.pin);
  const node = await findNode(cloud, request.uuid);
  return node && (await lookAhead(context, cloud, request, node)).obstacle;
}

/** Does nothing, and gives nothing, unless the node is the host's own and ready for a deploy. */
export async function connectHost(context: ActivityContext, request: HostRequest): Promise<Address[] | undefined> {
  const cloud = await openIronic(context, request.pin);
  const [node, owner] = [await findNode(cloud, request.uuid), requesterOf(request)];
  if (node?.provisionState !== 'available' || !isStampOf(stampOn(node), owner)) return undefined;
  return connectNode(cloud, request.spec, node, owner);
}

/** Gives the ports that it has kept. */
export async function releaseHostPorts(
  context: ActivityContext,
  request: HostRequest,
  keep: boolean,
): Promise<Leftover[]> {
  const cloud = await openIronic(context, request.pin);
  const ports = await listOwnPorts(cloud, requesterOf(request));
  if (keep) return unstampPorts(cloud, ports);
  const node = await findNode(cloud, request.uuid);
  // After a restore or a reset, the name may have been deployed again, with ports of the same stamp.
  if (node && ports.length > 0 && !IDLE_STATES.includes(node.provisionState)) {
    return ports.map((port) => leftoverOfPort(port, `Node ${node.uuid} may be using it, so it still bears the stamp.`));
  }
  if (node && ports.length > 0) await detachPorts(cloud, node, ports);
  await deletePorts(cloud, ports);
  return [];
}

function observeOrSearch(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  node: Node | undefined,
): Promise<NodeObservation> {
  return node ? observeNode(context, cloud, request, node) : findHostNode(context, cloud, request);
}
