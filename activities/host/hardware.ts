// What an inspection found. Older Ironics keep it in the node's properties alone, and newer ones leave the CPUs out of those.
import type { Hardware } from '../../model/status.js';
import { inspectedProperties, type Cloud, type Inventory, type Node } from '../../openstack/index.js';
import { isServiceError } from '../support/failures.js';

const MOST_NICS = 32;

export async function readHardware(cloud: Cloud, node: Node, inspectedAt: string): Promise<Hardware> {
  const [ports, inventory] = await Promise.all([
    cloud.baremetal.listPorts({ nodeUuid: node.uuid }),
    readInventory(cloud, node),
  ]);
  const { cpus, ...figures } = inspectedProperties.parse(node.properties);
  const macs = ports.map(({ address }) => address).sort();
  return {
    inspectedAt,
    cpus: inventory?.cpus ?? cpus,
    ...figures,
    nics: macs.slice(0, MOST_NICS).map((mac) => ({ mac })),
  };
}

/** Ironic answers 500 if the store that it keeps inventories in is missing, and a host must go on without. */
export function readInventory(cloud: Cloud, node: Node): Promise<Inventory | undefined> {
  return cloud.baremetal.getInventory(node.uuid).catch((error: unknown) => {
    if (isServiceError(error, 403, 500)) return undefined;
    throw error;
  });
}
