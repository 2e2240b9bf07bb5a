// The driver of each kind of cloud resource.
import type { ResourceKind } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import type { StampedResource } from '../../protocol/stamp.js';
import type { CloudResourceDriver } from './cloud-resource.js';
import { volumeDriver } from './steps/boot-volume.js';
import { floatingIpDriver } from './steps/floating-ip.js';
import { serverDriver } from './steps/server.js';

export const RESOURCE_DRIVERS: Record<ResourceKind, CloudResourceDriver> = {
  server: serverDriver,
  volume: volumeDriver,
  address: floatingIpDriver,
};

/** The kinds that a server has only if its template asks for them. */
export const OPTIONAL_KINDS: readonly ResourceKind[] = ['volume', 'address'];

/** Every cloud resource of these kinds that has a stamp, of any installation. */
export async function listStamped(cloud: Cloud, kinds: readonly ResourceKind[]): Promise<StampedResource[]> {
  return (await Promise.all(kinds.map((kind) => RESOURCE_DRIVERS[kind].list(cloud)))).flat();
}
