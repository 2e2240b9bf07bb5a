/** Shorthand for tests of volumes, ports and floating IPs that outlive their server. */
import assert from 'node:assert/strict';
import type { TestMuster } from './muster.js';

export { ADDRESS_CREATE, VOLUME_CREATE } from './answers.js';
export const ADDRESS_DELETE = { service: 'network', method: 'DELETE', path: /^\/floatingips\// } as const;
export const PORT_CREATE = { service: 'network', method: 'POST', path: '/ports' } as const;

export const dataVolume = (fields: object = {}) => ({ volumes: [{ name: 'data', sizeGb: 1, ...fields }] });

/** A data volume, a stable port and a stable floating IP. Another `revision` needs a new server. */
export const stateful = (onDelete: 'keep' | 'delete', revision = 1) => ({
  ...dataVolume({ onDelete }),
  networks: [{ network: 'lab-net', stable: true }],
  floatingIp: { network: 'public', stable: true },
  userData: `revision ${revision}`,
});

/** By the server's name: what Cinder and Neutron, and not Muster or Nova's cache, say that it has. */
export async function partsByName({ cloud }: TestMuster) {
  const [servers, volumes, ports, ips] = await Promise.all([
    cloud.servers(),
    cloud.volumes(),
    cloud.ports(),
    cloud.floatingIps(),
  ]);
  const entries = servers.map(({ id, name }) => {
    const own = ports.filter((port) => port.device_id === id);
    const parts = {
      volumes: volumes.filter(({ attachments }) => attachments.some((it) => it.server_id === id)).map((it) => it.id),
      ports: own.map((port) => `${port.id} ${port.fixed_ips[0].ip_address}`),
      addresses: ips.filter((ip) => own.some((port) => port.id === ip.port_id)).map((ip) => ip.floating_ip_address),
    };
    return [name, parts] as const;
  });
  assert.equal(new Set(servers.map(({ name }) => name)).size, servers.length, 'two servers have one name');
  return Object.fromEntries(entries);
}

export async function volumeIds({ cloud }: TestMuster) {
  return (await cloud.volumes()).map(({ id }) => id).sort();
}

export async function countParts({ cloud }: TestMuster) {
  const lists = await Promise.all([cloud.servers(), cloud.volumes(), cloud.ports(), cloud.floatingIps()]);
  const [servers, volumes, ports, addresses] = lists.map(({ length }) => length);
  return { servers, volumes, ports, addresses };
}
