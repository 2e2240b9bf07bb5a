// Enrolling, stamping and removing a node, for servers and hosts alike. Each function is safe to repeat.
import type { Leftover } from '../../model/status.js';
import type { Cloud, NewNode, Node, PatchOperation } from '../../openstack/index.js';
import type { NodeStamp } from '../../protocol/node-stamp.js';
import { Failure, isServiceError, faultDetails } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { ownershipConflict, hasOtherInstance, requireInstanceFree, writeToNode } from './conflicts.js';
import { REMOVE_STAMP, setStamp, stampOn } from './stamp.js';

export const DISSOCIATE: PatchOperation = { op: 'remove', path: '/instance_uuid' };

/** The first of the candidates that exists. Each is a uuid or a name. */
export async function findNode(cloud: Cloud, ...candidates: (string | undefined)[]): Promise<Node | undefined> {
  for (const candidate of new Set(candidates)) {
    const node = candidate && (await cloud.baremetal.getNode(candidate));
    if (node) return node;
  }
  return undefined;
}

/** Returns the new node or, after a 409, the node that has its uuid or name, which may belong to anybody. */
export async function enroll(cloud: Cloud, node: NewNode & { uuid: string }, stamp: NodeStamp): Promise<Node> {
  const muster = { ...stamp, enrolled: true, driverKeys: Object.keys(node.driverInfo ?? {}) };
  try {
    return await cloudForWrite(cloud).baremetal.createNode({ ...node, extra: { muster } });
  } catch (error) {
    // A login that may not read the drivers learns of a wrong one only here.
    if (isServiceError(error, 400) && /No conductor service registered/.test(error.detail ?? '')) {
      const remedy = 'Correct the driver, or check that a conductor is running and has that hardware type enabled.';
      throw new Failure('InvalidRequest', `Ironic has no driver ${node.driver}.`, { ...faultDetails(error), remedy });
    }
    if (!isServiceError(error, 409)) throw error;
    const found = await findNode(cloud, node.uuid, node.name);
    if (found) return found;
    const message = `A node that cloud ${cloud.name} may not see has the name ${node.name} or the uuid ${node.uuid}.`;
    const remedy = "Choose another name, or ask Ironic's operator whose node it is.";
    throw new Failure('ForeignOwner', message, { ...faultDetails(error), remedy });
  }
}

/** Patches key by key, because Ironic masks the passwords that a whole new `driver_info` would have to repeat. */
export function driverInfoPatch(
  node: Node,
  driverInfo: Record<string, unknown>,
  keys = Object.keys(driverInfo),
): PatchOperation[] {
  const dropped = (stampOn(node)?.driverKeys ?? []).filter((key) => !keys.includes(key) && key in node.driverInfo);
  return [
    ...dropped.map((key) => ({ op: 'remove' as const, path: `/driver_info/${key}` })),
    ...Object.entries(driverInfo).map(([key, value]) => ({ op: 'add' as const, path: `/driver_info/${key}`, value })),
  ];
}

export function patchNode(cloud: Cloud, node: Node, patch: PatchOperation[]): Promise<Node> {
  return writeToNode(cloud, node, (ironic) => ironic.patchNode(node.uuid, patch));
}

/** Stamps a node that the caller may own. The same patch sets the stamp's instance, so that taking it is atomic. */
export async function associate(
  cloud: Cloud,
  node: Node,
  stamp: NodeStamp,
  more: PatchOperation[] = [],
): Promise<Node> {
  const { instance } = stamp;
  if (!instance) return patchNode(cloud, node, [setStamp(stamp), ...more]);
  if (node.instanceUuid && node.instanceUuid !== instance) {
    await requireInstanceFree(cloud, instance, node.uuid);
    // Ironic refuses to replace an instance, even by a remove and an add in one patch.
    await patchNode(cloud, node, [DISSOCIATE]);
  }
  const patch: PatchOperation[] = [{ op: 'add', path: '/instance_uuid', value: instance }, setStamp(stamp), ...more];
  const explain = async (now: Node): Promise<void> => {
    const conflict = hasOtherInstance(now, stamp) && ownershipConflict(now, stamp);
    if (conflict) throw conflict;
    await requireInstanceFree(cloud, instance, node.uuid);
  };
  return writeToNode(cloud, node, (ironic) => ironic.patchNode(node.uuid, patch), explain);
}

/** The caller has checked that the node is its own, and in a deletable state. Ironic deletes the ports too. */
export async function deleteNode(cloud: Cloud, node: Node): Promise<void> {
  if (node.instanceUuid) await patchNode(cloud, node, [DISSOCIATE]);
  const remove = (): Promise<boolean> => writeToNode(cloud, node, (ironic) => ironic.deleteNode(node.uuid));
  try {
    await remove();
  } catch (error) {
    // With `allow_deleting_available_nodes` off, a node must first be taken out of the scheduler's reach.
    const isTooAvailable = error instanceof Failure && /provision state "available"/.test(error.cause.fault ?? '');
    if (!isTooAvailable) throw error;
    await writeToNode(cloud, node, (ironic) => ironic.setProvisionState(node.uuid, 'manage'));
    await remove();
  }
}

export async function removeNodeStamp(cloud: Cloud, node: Node, { dissociate = false } = {}): Promise<void> {
  await patchNode(cloud, node, dissociate ? [DISSOCIATE, REMOVE_STAMP] : [REMOVE_STAMP]);
}

export function leftoverOf({ uuid, name }: Node, note?: string): Leftover {
  return { kind: 'node', id: uuid, name: name ?? uuid, note };
}
