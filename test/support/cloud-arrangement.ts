import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { randomHex, type Who } from './cloud-accounts.js';
import { CloudContents, type IronicNode, type Resource } from './cloud-contents.js';
import type { Service } from './cloud-http.js';
import { eventually } from './eventually.js';

/** -1 is unlimited. */
export type Quota = Partial<
  Record<
    | 'cores'
    | 'instances'
    | 'ramMb'
    | 'ports'
    | 'floatingIps'
    | 'volumes'
    | 'gigabytes'
    | 'groupMembers'
    | 'metadataItems',
    number
  >
>;

export type Zone = 'nova' | 'az-b' | 'az-c';
export type ZoneState = 'up' | 'disabled' | 'down';

/** The id of the seeded `lab-image`. */
export const IMAGE_ID = '11111111-1111-4111-8111-111111111111';

type Port = Resource & { fixed_ips: { subnet_id: string; ip_address: string }[] };
type FloatingIp = Resource & { floating_ip_address: string };
/** Ids. */
type Attached = { ports?: string[]; volumes?: string[]; bootVolume?: string };

/** The fields of Nova's create request for these ports and volumes, none of which is deleted with the server. */
export function attaching({ ports = [], volumes = [], bootVolume }: Attached) {
  const networks = ports.length > 0 ? ports.map((port) => ({ port })) : 'none';
  if (!bootVolume && volumes.length === 0) return { networks };
  const volume = (uuid: string) => ({ uuid, source_type: 'volume', destination_type: 'volume' });
  // Beside any other mapping, Nova wants one for the image too.
  const root = bootVolume ? volume(bootVolume) : { uuid: IMAGE_ID, source_type: 'image', destination_type: 'local' };
  const disks = [root, ...volumes.map(volume)];
  return {
    networks,
    imageRef: bootVolume ? '' : IMAGE_ID,
    block_device_mapping_v2: disks.map((disk, index) => ({
      ...disk,
      boot_index: index === 0 ? 0 : -1,
      delete_on_termination: false,
    })),
  };
}

/** Changes to the cloud behind Muster's back. Like the reads, they go past the proxy. */
export class CloudArrangement extends CloudContents {
  private readonly suffix = randomHex(3);
  /** The zones to put back when the test is over. */
  protected readonly zonesOut = new Set<Zone>();

  /** A name that no other test has, and the same at each call. Ironic's node names are global. */
  unique(name: string) {
    return `${name}-${this.suffix}`;
  }

  /** A new, locally administered address at each call. */
  uniqueMac() {
    return `52${randomHex(5).replace(/../g, ':$&')}`;
  }

  /** Changes only the limits given. */
  async setQuota({
    cores,
    instances,
    ramMb,
    ports,
    floatingIps,
    volumes,
    gigabytes,
    groupMembers,
    metadataItems,
  }: Quota) {
    const put = async (service: Service, path: string, key: string, limits: object) => {
      if (Object.values(limits).every((limit) => limit === undefined)) return;
      await this.session('root').call(service, 'PUT', `${path}/${this.projectId}`, { [key]: limits });
    };
    // Nova takes a limit below the present usage only by force.
    const force = (cores ?? instances ?? ramMb) === undefined ? undefined : true;
    await Promise.all([
      put('compute', '/os-quota-sets', 'quota_set', {
        cores,
        instances,
        ram: ramMb,
        server_group_members: groupMembers,
        metadata_items: metadataItems,
        force,
      }),
      put('network', '/quotas', 'quota', { port: ports, floatingip: floatingIps }),
      put('volume', '/os-quota-sets', 'quota_set', { volumes, gigabytes }),
    ]);
  }

  /** Uploads an image that only this project sees, and gives its id. `fields` are Glance's, such as `os_hidden`. */
  async addImage(name: string, fields: object = {}, { as = 'test' as Who, data = Buffer.alloc(1024) } = {}) {
    const session = this.session(as);
    const image = { name, disk_format: 'raw', container_format: 'bare', visibility: 'private', ...fields };
    const { id } = await session.call<{ id: string }>('image', 'POST', '/images', image);
    await session.call('image', 'PUT', `/images/${id}/file`, data);
    return id;
  }

  /** A small file whose header says that it unpacks to this size. */
  addSparseImage(name: string, virtualGb: number) {
    const data = Buffer.alloc(1024);
    data.write('QFI\xfb\0\0\0\x03', 'latin1');
    data.writeBigUInt64BE(BigInt(virtualGb) << 30n, 24);
    return this.addImage(name, { disk_format: 'qcow2' }, { data });
  }

  /** As an image's owner publishes a new version: the name passes from the image `id` to a new one, whose id it gives. */
  async repointImage(name: string, id: string) {
    const rename = [{ op: 'replace', path: '/name', value: `${name}-old` }];
    const headers = { 'content-type': 'application/openstack-images-v2.1-json-patch' };
    assert.equal((await this.request('test', 'image', 'PATCH', `/images/${id}`, rename, headers)).status, 200);
    return this.addImage(name);
  }

  /** The project's own network, with Neutron's `fields`, and with a subnet unless `cidr` is null. */
  async addNetwork(name: string, fields: object = {}, cidr: string | null = '10.9.0.0/24') {
    const session = this.session('test');
    const { id } = await session.create('network', '/networks', 'network', { name, ...fields });
    const subnet = cidr && { network_id: id, cidr, ip_version: cidr.includes(':') ? 6 : 4 };
    return { id, subnetId: subnet ? (await session.create('network', '/subnets', 'subnet', subnet)).id : '' };
  }

  /** A port with Neutron's `fields`, on `lab-net` unless they have a `network_id`. */
  async addPort(name: string, fields: object = {}, as: Who = 'test') {
    const network_id = 'network_id' in fields ? fields.network_id : await this.networkId('lab-net');
    return this.session(as).create<Port>('network', '/ports', 'port', { name, network_id, ...fields });
  }

  /** A floating IP from `public`, unbound unless Neutron's `fields` have a `port_id`. */
  async addFloatingIp(fields: object = {}, as: Who = 'test') {
    const floatingIp = { floating_network_id: await this.networkId('public'), ...fields };
    return this.session(as).create<FloatingIp>('network', '/floatingips', 'floatingip', floatingIp);
  }

  /** A blank volume of 1 GB unless Cinder's `fields` say otherwise. Returns once it is available. */
  async addVolume(name: string, fields: object = {}, as: Who = 'test') {
    const { id } = await this.session(as).create('volume', '/volumes', 'volume', { name, size: 1, ...fields });
    return this.volumeOnce(id, 'available');
  }

  /**
   * Takes a zone's only compute host out, or puts it back. `disabled` lists the zone as unavailable, and creates get
   * 400. `down` accepts creates, which then find no host. On the lab everyone feels this, so use it only in a
   * *.serial.test.ts file.
   */
  async setZone(zone: Zone, state: ZoneState) {
    const root = this.session('root');
    const hosts = await root.list<Resource>('compute', '/os-services?binary=nova-compute', 'services');
    const host = hosts.find((each) => each.zone === zone);
    assert.ok(host, `The cloud has no zone ${zone}`);
    this.zonesOut.add(zone);
    const changes = { status: state === 'disabled' ? 'disabled' : 'enabled', forced_down: state === 'down' };
    await root.call('compute', 'PUT', `/os-services/${host.id}`, changes);
    if (state === 'up') this.zonesOut.delete(zone);
  }

  /** Joins the subnet to the external network `public`. */
  async addRouter(subnetId: string) {
    const session = this.session('test');
    const fields = { external_gateway_info: { network_id: await this.networkId('public') } };
    const { id } = await session.create('network', '/routers', 'router', fields);
    await session.call('network', 'PUT', `/routers/${id}/add_router_interface`, { subnet_id: subnetId });
  }

  /** Flavors are global, so this gives a unique name. On the lab the flavor stays, and is too big for others to pick. */
  async addDisklessFlavor() {
    const name = this.unique('diskless');
    await this.session('root').create('compute', '/flavors', 'flavor', { id: name, name, vcpus: 9, ram: 512, disk: 0 });
    return name;
  }

  async deleteImage(id: string) {
    await this.session('test').call('image', 'DELETE', `/images/${id}`);
  }

  async addKeypair(name: string) {
    await this.session('test').create('compute', '/os-keypairs', 'keypair', { name, public_key: sshPublicKey() });
    return name;
  }

  /** Gives its id. */
  async addSecurityGroup(name: string) {
    return (await this.session('test').create('network', '/security-groups', 'security_group', { name })).id;
  }

  /** Gives its id. Each zone has one hypervisor, so `anti-affinity` fits one server in each. */
  async addServerGroup(name: string, policy = 'soft-anti-affinity') {
    return (await this.session('test').create('compute', '/os-server-groups', 'server_group', { name, policy })).id;
  }

  /** Boots a stranger's server, tiny and without a network unless Nova's `fields` say otherwise, and waits for it. */
  async createServer(name: string, fields: object = {}, as: Who = 'test') {
    const server = { name, imageRef: IMAGE_ID, flavorRef: 'tiny', networks: 'none', ...fields };
    const { id } = await this.session(as).create('compute', '/servers', 'server', server);
    return eventually(async () => {
      const seen = await this.server(id);
      return seen.status !== 'BUILD' && seen;
    });
  }

  /** A hand-made server on these ports, with these volumes, which outlive it. Fails unless it becomes ACTIVE. */
  async createServerWith(name: string, attached: Attached, fields: object = {}, as: Who = 'test') {
    const server = await this.createServer(name, { ...attaching(attached), ...fields }, as);
    assert.equal(server.status, 'ACTIVE', JSON.stringify(server.fault));
    return server;
  }

  /** Returns once it is gone. */
  async deleteServer(id: string) {
    await this.session('root').remove('compute', `/servers/${id}`);
    await eventually(async () => (await this.request('root', 'compute', 'GET', `/servers/${id}`)).status === 404);
  }

  setServerState(id: string, state: 'error' | 'active') {
    return this.serverAction(id, { 'os-resetState': { state } });
  }

  /** As an admin: `serverAction(id, { lock: null })`. */
  async serverAction(id: string, action: object) {
    await this.session('admin').call('compute', 'POST', `/servers/${id}/action`, action);
  }

  /** Enrolls a `fake-hardware` node with Ironic's `fields`. */
  createNode(fields: object = {}) {
    return this.session('admin').call<IronicNode>('baremetal', 'POST', '/nodes', {
      driver: 'fake-hardware',
      ...fields,
    });
  }

  /** Sends a JSON patch, waiting out a lock or a transition. */
  patchNode(nameOrUuid: string, patch: { op: string; path: string; value?: unknown }[]) {
    return eventually(() =>
      this.session('admin').call<IronicNode>('baremetal', 'PATCH', `/nodes/${nameOrUuid}`, patch),
    );
  }
}

function sshPublicKey() {
  const { x } = generateKeyPairSync('ed25519').publicKey.export({ format: 'jwk' });
  const fields = [Buffer.from('ssh-ed25519'), Buffer.from(x!, 'base64url')];
  const blob = Buffer.concat(fields.flatMap((field) => [Buffer.from([0, 0, 0, field.length]), field]));
  return `ssh-ed25519 ${blob.toString('base64')}`;
}
