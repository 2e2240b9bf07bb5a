// A node, reduced to what a host's workflow decides by.
import type { Node } from '../../openstack/index.js';
import { fingerprint } from '../../protocol/fingerprint.js';
import type { NodeView } from '../../protocol/host.js';
import { isStampOf } from '../../protocol/node-stamp.js';
import type { NodeRequester } from '../ironic/conflicts.js';
import { stampOn } from '../ironic/stamp.js';

/** The maintenance reason that Muster sets in order to delete a node without undeploying it. */
export const REMOVAL_REASON = 'Muster is removing this node, and leaving the machine as it is.';

/** Whether Ironic is changing the node's provision state. A failed node still shows the state it was headed for. */
export function isMoving({ provisionState, targetProvisionState }: Node): boolean {
  return targetProvisionState !== undefined && !provisionState.endsWith('failed') && provisionState !== 'error';
}

/** Stored as `seen`. Leaves out the lock and the last error, which come and go with Ironic's periodic tasks. */
export function nodeDigest(node: Node): string {
  const { uuid, provisionState, powerState, maintenance, maintenanceReason, instanceUuid } = node;
  return fingerprint([uuid, provisionState, powerState, maintenance, maintenanceReason, instanceUuid, stampOn(node)]);
}

/**
 * The fault stays when an operator takes over the maintenance, and Ironic's own maintenance reason is the cleaning's
 * error. Any change of power clears the last error, as with `poweroff_in_cleanfail`. Only the node's history has it then.
 */
export function needsHistory({ maintenance, fault, lastError }: Node): boolean {
  return maintenance && fault === 'clean failure' && lastError === undefined;
}

function maintenanceOf(node: Node, pastErrors: string[]): NodeView['maintenance'] {
  const { maintenance, maintenanceReason: note, fault, lastError } = node;
  if (!maintenance) return undefined;
  if (note === REMOVAL_REASON) return { by: 'removal' };
  if (fault !== 'clean failure') return { by: fault === undefined ? 'operator' : 'fault', note, fault };
  return { by: [lastError, ...pastErrors].includes(note) ? 'cleaning' : 'operator', note };
}

export function nodeViewOf(node: Node, requester: NodeRequester, pastErrors: string[] = []): NodeView {
  const stamp = stampOn(node);
  const { adoptOnly, image, enrolled, settings, hardware, addresses } = stamp ?? {};
  return {
    uuid: node.uuid,
    createdAt: node.createdAt,
    state: node.provisionState,
    stateSince: node.provisionUpdatedAt,
    inService: node.provisionState.startsWith('servic') || undefined,
    cleans: node.automatedClean,
    stamped: isStampOf(stamp, requester),
    instance: node.instanceUuid === undefined ? undefined : node.instanceUuid === requester.instance ? 'ours' : 'other',
    moving: isMoving(node),
    switchingPower: node.targetPowerState !== undefined,
    lockedBy: node.reservation,
    power: node.powerState,
    inspected: node.inspectedAt !== undefined,
    lastError: node.lastError,
    maintenance: maintenanceOf(node, pastErrors),
    seen: nodeDigest(node),
    ...{ adoptOnly, image, enrolled, settings, hardware, addresses },
  };
}
