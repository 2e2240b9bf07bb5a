import type { Cloud } from './cloud.js';
import { hexId } from './formats.js';
import { storeImage } from './glance/images.js';
import type { Image } from './glance/records.js';
import type { Role, User } from './keystone/records.js';
import { storeNetwork, storeSubnet } from './neutron/networks.js';
import { networkQuotas } from './neutron/quota.js';
import { newResource } from './neutron/new-resource.js';
import { seedHosts } from './nova/hosts.js';
import { computeQuotas } from './nova/quota.js';
import { insert, type State } from './state.js';

/** Fixed, so that every simulator's clouds.yaml is the same except for the port. */
export const SEEDED_CREDENTIAL = { id: 'a99c4ed0000040008000000000000001', secret: 'lab-appcred' };
const ADMIN_PROJECT = 'ad000000000040008000000000000001';

const FLAVORS: [name: string, vcpus: number, ram: number, disk: number, extraSpecs?: Record<string, string>][] = [
  ['tiny', 1, 512, 1],
  ['small', 2, 2048, 10],
  ['medium', 4, 4096, 20],
  ['large', 8, 8192, 40],
  ['unschedulable', 1, 512, 1, { 'trait:HW_GPU_API_VULKAN': 'required' }],
];

/** A public image that is ready to boot, unless `fields` says otherwise. */
export function addImage(cloud: Cloud, name: string, fields: Partial<Image> = {}): Image {
  const content = { status: 'active', disk_format: 'raw', container_format: 'bare', size: 1024 } as const;
  return storeImage(cloud, { name, owner: ADMIN_PROJECT, visibility: 'public', ...content, ...fields });
}

/** Adds a user, with a password and a project that are both the same as the user's name. */
function addAccount(state: State, name: string, role: Role, projectId = hexId()): { user: User; projectId: string } {
  insert(state.projects, { id: projectId, name, enabled: true });
  const user = insert(state.users, { id: hexId(), name, password: name, enabled: true, grants: [{ projectId, role }] });
  return { user, projectId };
}

/** The contents of a fresh OpenStack lab (test/lab), so that one test can run on either, and `loopback-net`. */
export function seed(cloud: Cloud): void {
  const { state } = cloud;
  addAccount(state, 'admin', 'admin', ADMIN_PROJECT).user.grants.push({ role: 'admin' });
  addAccount(state, 'service', 'admin');
  const other = addAccount(state, 'other', 'member');
  const lab = addAccount(state, 'lab', 'member');
  insert(state.credentials, { ...SEEDED_CREDENTIAL, name: 'lab', userId: lab.user.id, projectId: lab.projectId });
  computeQuotas.update(state, lab.projectId, { instances: 2000, cores: 4000, ram: 4000 * 1024 });
  networkQuotas.update(state, lab.projectId, { port: 4000, floatingip: 2000 });

  const imageId = (digit: number): string => 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replaceAll('x', String(digit));
  addImage(cloud, 'lab-image', { id: imageId(1) });
  addImage(cloud, 'hidden-image', { id: imageId(2), os_hidden: true });
  addImage(cloud, 'private-image', { id: imageId(3), visibility: 'private', owner: other.projectId });
  addImage(cloud, 'deactivated-image', { id: imageId(4), status: 'deactivated' });

  seedHosts(state);
  for (const [name, vcpus, ram, disk, extra_specs = {}] of FLAVORS) {
    insert(state.flavors, { id: name, name, vcpus, ram, disk, extra_specs: { ...extra_specs } });
  }

  const shared = storeNetwork(state, newResource(cloud, ADMIN_PROJECT), { name: 'lab-net', shared: true });
  storeSubnet(state, newResource(cloud, ADMIN_PROJECT), shared, 'lab-subnet', '10.42.0.0/16').internal.routed = true;
  const external = storeNetwork(state, newResource(cloud, ADMIN_PROJECT), { name: 'public', 'router:external': true });
  storeSubnet(state, newResource(cloud, ADMIN_PROJECT), external, 'public-subnet', '198.18.0.0/20');
  // The only addresses that may be connected to: they all lead to this machine.
  const loopback = storeNetwork(state, newResource(cloud, ADMIN_PROJECT), { name: 'loopback-net', shared: true });
  storeSubnet(state, newResource(cloud, ADMIN_PROJECT), loopback, 'loopback-subnet', '127.42.0.0/16');
}
