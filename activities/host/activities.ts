// A host's activities. Each gives back the node as it then is, for the workflow to decide by.
import type { Cloud, Node } from '../../openstack/index.js';
import type { DiskMarks, NodeChange, NodeObservation } from '../../protocol/host.js';
import type { ActivityContext } from '../context.js';
import { pollUntil } from '../support/wrap-activity.js';
import { applyChange, beforeDeploy } from './changes.js';
import { enrollHost } from './configure.js';
import { pollNode } from './poll.js';
import { findNode } from '../ironic/nodes.js';
import { readEarlierHostRun, type EarlierHostRun } from './earlier-run.js';
import { findHostNode, openIronic, observeNode, type HostRequest } from './observe.js';
import { isMoving, nodeDigest } from './view.js';

type Outcome = NodeObservation & { changed: boolean };

export interface HostActivities {
  readEarlierHostRun(cloud: string, ref: string): Promise<EarlierHostRun>;
  readHost(request: HostRequest): Promise<NodeObservation>;
  enrollHost(request: HostRequest, marks: DiskMarks): Promise<Outcome>;
  /** Does nothing if the node is no longer as it was `seen` when the action was chosen. */
  changeNode(request: HostRequest, action: NodeChange, seen: string | undefined): Promise<Outcome>;
  /** Returns when Ironic has finished with the node or has taken it out of `state`, and else at `untilMs`. */
  awaitNode(
    request: HostRequest & { uuid: string },
    state: string,
    sinceMs: number,
    untilMs: number,
  ): Promise<NodeObservation>;
}

export function hostActivities(context: ActivityContext): HostActivities {
  const observeOrSearch = (cloud: Cloud, request: HostRequest, node: Node | undefined): Promise<NodeObservation> =>
    node ? observeNode(context, request, node) : findHostNode(context, cloud, request);

  return {
    readEarlierHostRun: (cloud, ref) => readEarlierHostRun(context, cloud, ref),

    readHost: async (request) => findHostNode(context, await openIronic(context, request.pin), request),

    async enrollHost(request, marks) {
      const cloud = await openIronic(context, request.pin);
      const node = await enrollHost(context, cloud, request, marks);
      return { ...(await observeOrSearch(cloud, request, node || undefined)), changed: node !== false };
    },

    async changeNode(request, action, seen) {
      const cloud = await openIronic(context, request.pin);
      const node = await findNode(cloud, request.uuid);
      const unchanged =
        node !== undefined &&
        (request.enrolledAt ?? node.createdAt) === node.createdAt &&
        (nodeDigest(node) === seen || (action.do === 'deploy' && nodeDigest(beforeDeploy(node, request)) === seen));
      if (unchanged) await applyChange(context, cloud, request, node, action);
      const now = unchanged ? await findNode(cloud, node.uuid) : node;
      return { ...(await observeOrSearch(cloud, request, now)), changed: unchanged };
    },

    async awaitNode(request, state, sinceMs, untilMs) {
      const cloud = await openIronic(context, request.pin);
      let node: Node | undefined;
      const look = async (): Promise<true | undefined> => {
        node = await pollNode(cloud, request.uuid, sinceMs);
        const atWork = node?.provisionState === state && (isMoving(node) || node.targetPowerState || node.reservation);
        return atWork ? undefined : true;
      };
      await pollUntil(untilMs, look);
      // The list does not say when the node was enrolled, which tells it from a later one.
      return observeOrSearch(cloud, request, node && (await findNode(cloud, node.uuid)));
    },
  };
}
