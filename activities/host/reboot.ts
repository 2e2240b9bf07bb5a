import { isStampOf } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { writeToNode } from '../ironic/conflicts.js';
import { findNode } from '../ironic/nodes.js';
import { stampOn } from '../ironic/stamp.js';
import { Failure, faultDetails, isServiceError } from '../support/failures.js';
import { requesterOf, type HostRequest } from './observe.js';
import { openIronic } from './pin.js';

/** Not repeatable: each call that arrives reboots. */
export async function rebootHost(context: ActivityContext, request: HostRequest, hard: boolean): Promise<void> {
  const cloud = await openIronic(context, request.pin);
  const node = await findNode(cloud, request.uuid);
  const requester = requesterOf(request);
  const remedy = `See muster get ${requester.owner}.`;
  if (!node || !isStampOf(stampOn(node), requester) || node.instanceUuid !== requester.instance) {
    throw new Failure('ForeignOwner', `Node ${request.uuid} is not this host's any more.`, { remedy });
  }
  // Ironic would switch the power in maintenance too, under the hands of whoever works on the machine.
  if (node.maintenance) throw new Failure('NodeInMaintenance', `Node ${node.uuid} is in maintenance.`, { remedy });
  if (node.provisionState !== 'active') {
    throw new Failure('UnexpectedState', `Node ${node.uuid} is in state "${node.provisionState}".`, { remedy });
  }
  try {
    await writeToNode(cloud, node, (ironic) => ironic.setPowerState(node.uuid, hard ? 'rebooting' : 'soft rebooting'));
  } catch (error) {
    if (!isServiceError(error, 400, 406)) throw error;
    throw new Failure('PowerFailed', `Ironic refused to reboot node ${node.uuid}.`, {
      ...faultDetails(error),
      remedy: hard ? undefined : 'Not every driver has a soft reboot: try --hard.',
    });
  }
}
