// Finds a host's node, and tells whether the host may own it.
import { bootMacOf } from '../../model/mac-address.js';
import { refOf } from '../../model/ref.js';
import type { HostSpec } from '../../model/spec.js';
import type { Cloud, Node } from '../../openstack/index.js';
import type { NodeObservation } from '../../protocol/host.js';
import { isStampOf } from '../../protocol/node-stamp.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { Failure, isServiceError } from '../support/failures.js';
import { requireMayOwn, type NodeRequester } from '../ironic/conflicts.js';
import { findNode } from '../ironic/nodes.js';
import { derivedUuid, nameOf, stampOn } from '../ironic/stamp.js';
import { readHardware } from './hardware.js';
import { findDifferences } from './setup.js';
import { isMoving, needsHistory, nodeViewOf } from './view.js';

export interface HostRequest {
  pin: Pin;
  spec: HostSpec;
  /** The uuid of the node that the host last had. An adopted node's differs from the derived uuid. */
  uuid?: string;
  adopt?: boolean;
  /** When that node was enrolled, which tells it from a later node with the same uuid. */
  enrolledAt?: string;
  /** The time of the inspection whose results the host has already. */
  inspectedAt?: string;
}

export function requesterOf({ pin, spec, adopt }: HostRequest): NodeRequester {
  const owner = refOf(spec);
  return { installation: pin.installation, owner, instance: derivedUuid('instance', owner), adopt };
}

export async function nodeWithMac(cloud: Cloud, address: string | undefined): Promise<Node | undefined> {
  const [port] = address ? await cloud.baremetal.listPorts({ address }) : [];
  return findNode(cloud, port?.nodeUuid);
}

export function macInUse(address: string, holder: Node | undefined): Failure {
  const other = holder ? `node ${nameOf(holder)}` : 'a node that this user may not see';
  return new Failure('MacInUse', `The MAC ${address} belongs to ${other}.`);
}

/** Searches by uuid, by name and by MAC. */
export async function findHostNode(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
): Promise<NodeObservation> {
  const { spec, uuid } = request;
  const requester = requesterOf(request);
  const named = await findNode(cloud, uuid, derivedUuid('node', requester.owner), spec.name);
  if (named && isStampOf(stampOn(named), requester)) return observeNode(context, cloud, request, named);

  const mac = bootMacOf(spec);
  const withMac = await nodeWithMac(cloud, mac);
  if (mac && named && withMac && named.uuid !== withMac.uuid) {
    return { node: nodeViewOf(named, requester), conflict: macInUse(mac, withMac).cause };
  }
  const node = named ?? withMac;
  if (!node) {
    // A 404 proves that the node is gone only while Ironic's lists work. A search by MAC has shown that already.
    if (!mac) await cloud.baremetal.listNodes({ instanceUuid: requester.instance });
    return {};
  }
  const { conflict, ...observation } = await observeNode(context, cloud, request, node);
  const sameMachine = withMac !== undefined || node.uuid === derivedUuid('node', requester.owner);
  const how = named ? '' : ` It has the MAC ${mac}.`;
  return { ...observation, sameMachine, conflict: conflict && { ...conflict, message: conflict.message + how } };
}

export async function observeNode(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  node: Node,
): Promise<NodeObservation> {
  const requester = requesterOf(request);
  try {
    await requireMayOwn(context, node, requester);
  } catch (error) {
    if (error instanceof Failure) return { node: nodeViewOf(node, requester), conflict: error.cause };
    throw error;
  }
  // No decision rests on the rest while Ironic is at work.
  if (isMoving(node)) return { node: nodeViewOf(node, requester) };
  const { inspectedAt } = node;
  const [pastErrors, differences, hardware] = await Promise.all([
    needsHistory(node) ? readPastErrors(cloud, node) : [],
    findDifferences(cloud, request.spec, node),
    inspectedAt && inspectedAt !== request.inspectedAt ? readHardware(cloud, node, inspectedAt) : undefined,
  ]);
  return { node: { ...nodeViewOf(node, requester, pastErrors), differences }, hardware };
}

function readPastErrors(cloud: Cloud, node: Node): Promise<string[]> {
  return cloud.baremetal.listNodeEvents(node.uuid).catch((error: unknown) => {
    if (isServiceError(error, 403, 404)) return [];
    throw error;
  });
}
