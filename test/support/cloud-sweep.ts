import pLimit from 'p-limit';
import type { Who } from './cloud-accounts.js';
import type { CloudContents } from './cloud-contents.js';
import type { Service } from './cloud-http.js';
import { eventually } from './eventually.js';

/** More at once would only queue in the lab. */
const limit = pLimit(8);
const TIMEOUT_MS = 300_000;
const OWNER_FIELDS = ['project_id', 'tenant_id', 'owner', 'os-vol-tenant-attr:tenant_id'];

type Owned = Record<string, string>;

/** Removes all that a test left in the lab, and then its users and projects. */
export async function sweep(cloud: CloudContents, members: Who[]) {
  const root = cloud.session('root');
  await Promise.all([sweepNodes(cloud), ...members.map((who) => sweepProject(cloud, who))]);
  const { test, admin, other } = cloud.accounts.users;
  await Promise.all([test, admin, other].map(({ id }) => root.remove('identity', `/users/${id}`)));
  await Promise.all([test, other].map(({ projectId }) => root.remove('identity', `/projects/${projectId}`)));
}

/** Lists and removes until nothing is left, as some things are busy at first and others take time to go. */
function drain<Item>(list: () => Promise<Item[]>, remove: (item: Item) => Promise<unknown>) {
  const isEmpty = async () => {
    const items = await list();
    await limit.map(items, remove);
    return items.length === 0;
  };
  return eventually(isEmpty, { timeoutMs: TIMEOUT_MS });
}

function sweepNodes(cloud: CloudContents) {
  const admin = cloud.session('admin');
  return drain(
    () => cloud.nodes(),
    async ({ uuid, protected: isProtected }) => {
      const unprotect = [{ op: 'add', path: '/protected', value: false }];
      if (isProtected) await admin.call('baremetal', 'PATCH', `/nodes/${uuid}`, unprotect);
      // Maintenance mode lets a deployed or associated node be deleted.
      await admin.call('baremetal', 'PUT', `/nodes/${uuid}/maintenance`, { reason: 'the test is over' });
      await admin.remove('baremetal', `/nodes/${uuid}`);
    },
  );
}

/** It works as the cloud's admin, since the test may have disabled its own user. An admin also passes server locks. */
async function sweepProject(cloud: CloudContents, who: Who) {
  const root = cloud.session('root');
  const { id: userId, projectId } = cloud.accounts.users[who];
  const project = `project_id=${projectId}`;
  // A filter that a service ignores would hand an admin everybody's things, so each item's owner is checked too.
  const listOwn = async (service: Service, path: string, key: string) =>
    (await root.list<Owned>(service, path, key)).filter((item) =>
      OWNER_FIELDS.some((field) => item[field] === projectId),
    );
  const drainOwn = (service: Service, collection: string, listing: string, key = collection) =>
    drain(
      () => listOwn(service, `/${collection}${listing}`, key),
      async (item) => item['OS-EXT-STS:task_state'] === 'deleting' || root.remove(service, `/${collection}/${item.id}`),
    );

  await drainOwn('compute', 'servers', `/detail?all_tenants=1&${project}`);
  if (await root.offers('load-balancer')) {
    await drain(
      () => listOwn('load-balancer', `/lbaas/loadbalancers?${project}`, 'loadbalancers'),
      async ({ id, provisioning_status: status }) =>
        status.startsWith('PENDING_') || root.remove('load-balancer', `/lbaas/loadbalancers/${id}?cascade=true`),
    );
  }
  await drainOwn('network', 'floatingips', `?${project}`);
  const interfaces = await listOwn('network', `/ports?${project}&device_owner=network:router_interface`, 'ports');
  await limit.map(interfaces, ({ id, device_id }) =>
    root.call('network', 'PUT', `/routers/${device_id}/remove_router_interface`, { port_id: id }),
  );
  await Promise.all([
    drainOwn('compute', 'os-server-groups', '?all_projects=1', 'server_groups'),
    drainOwn('network', 'routers', `?${project}`),
    drainOwn('network', 'ports', `?${project}`),
    drainOwn('image', 'images', `?owner=${projectId}`),
    drainOwn('image', 'images', `?owner=${projectId}&os_hidden=true`),
    (await root.offers('volume')) && drainOwn('volume', 'volumes', `/detail?all_tenants=1&${project}`),
    drain(
      () => root.list<{ keypair: { name: string } }>('compute', `/os-keypairs?user_id=${userId}`, 'keypairs'),
      ({ keypair }) => root.remove('compute', `/os-keypairs/${encodeURIComponent(keypair.name)}?user_id=${userId}`),
    ),
  ]);
  await drainOwn('network', 'networks', `?${project}`);
  // One pass only: listing a project's groups can make its default group anew.
  const groups = await listOwn('network', `/security-groups?${project}`, 'security_groups');
  await limit.map(groups, ({ id }) => root.remove('network', `/security-groups/${id}`));
}
