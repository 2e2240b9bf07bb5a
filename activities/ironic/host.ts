// A host's activities. Each gives back the node as it then is, for the workflow to decide by.
import type { Cloud, Node } from '../../openstack/index.js';
import type { DiskMarks, NodeChange, NodeObservation } from '../../protocol/host.js';
import type { ActivityContext } from '../context.js';
import { lookUntil } from '../support/guard.js';
import { act, beforeDeploy } from './actions.js';
import { enrollHost } from './configure.js';
import { pollNode } from './inventory.js';
import { findNode } from './nodes.js';
import { recallHost, type EarlierHostRun } from './past.js';
import { findHostNode, openIronic, sight, type HostRequest } from './sighting.js';
import { isMoving, seenOf } from './view.js';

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
  const sightOrSearch = (cloud: Cloud, request: HostRequest, node: Node | undefined): Promise<NodeObservation> =>
    node ? sight(context, request, node) : findHostNode(context, cloud, request);

  return {
    readEarlierHostRun: (cloud, ref) => recallHost(context, cloud, ref),

    readHost: async (request) => findHostNode(context, await openIronic(context, request.pin), request),

    async enrollHost(request, marks) {
      const cloud = await openIronic(context, request.pin);
      const node = await enrollHost(context, cloud, request, marks);
      return { ...(await sightOrSearch(cloud, request, node || undefined)), changed: node !== false };
    },

    async changeNode(request, action, seen) {
      const cloud = await openIronic(context, request.pin);
      const node = await findNode(cloud, request.uuid);
      const unchanged =
        node !== undefined &&
        (request.enrolledAt ?? node.createdAt) === node.createdAt &&
        (seenOf(node) === seen || (action.do === 'deploy' && seenOf(beforeDeploy(node, request)) === seen));
      if (unchanged) await act(context, cloud, request, node, action);
      const now = unchanged ? await findNode(cloud, node.uuid) : node;
      return { ...(await sightOrSearch(cloud, request, now)), changed: unchanged };
    },

    async awaitNode(request, state, sinceMs, untilMs) {
      const cloud = await openIronic(context, request.pin);
      let node: Node | undefined;
      const look = async (): Promise<true | undefined> => {
        node = await pollNode(cloud, request.uuid, sinceMs);
        const atWork = node?.provisionState === state && (isMoving(node) || node.targetPowerState || node.reservation);
        return atWork ? undefined : true;
      };
      await lookUntil(untilMs, look);
      // The list does not say when the node was enrolled, which tells it from a later one.
      return sightOrSearch(cloud, request, node && (await findNode(cloud, node.uuid)));
    },
  };
}
