import type { HostSpec } from '../../model/spec.js';
import { NODE_MISSING, type Deployment, type NodeChange, type NodeView } from '../../protocol/host.js';
import type { Describe, Lifecycle } from '../lifecycle/lifecycle.js';

export interface HostData {
  /** Of the node that it has or last had; at first, the one that follows from its name. Set once it has looked back. */
  uuid?: string;
  /** As last read. */
  node?: NodeView;
  deployed?: Deployment;
  staleSecrets?: boolean;
  /** Ironic is at work, and the outcome is still to be judged. */
  awaited?: { action?: NodeChange; sinceMs: number };
  /** A deploy has failed, and is undeployed before the backoff. */
  rollBack?: boolean;
  /** It has nothing to do until the node changes, which is for audit to notice. */
  resting?: boolean;
  nudged?: boolean;
  /** The image of the spec that it last changed the node by. The answer to that change may have been lost. */
  sentImage?: string;
  /** The node is newer than the history that is deleting it, and so is left as it is. */
  spared?: boolean;
}

export type HostRun = Lifecycle<HostSpec, HostData>;

export const describeHost: Describe<HostSpec, HostData> = ({ data: { uuid, node, deployed, resting } }) => {
  const own = node?.stamped ? node : undefined;
  const status = { nodeUuid: own?.uuid, provisionState: own?.state, powerState: own?.power };
  if (uuid === undefined) return { status };
  return { status, memo: { node: { uuid, deployed, seen: resting ? (node?.seen ?? NODE_MISSING) : undefined } } };
};
