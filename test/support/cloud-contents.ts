import assert from 'node:assert/strict';
import type { Accounts, Who } from './cloud-accounts.js';
import type { Service } from './cloud-http.js';
import type { Headers } from './cloud-session.js';
import type { Target } from './cloud-target.js';
import { eventually } from './eventually.js';

export interface Resource {
  id: string;
  [field: string]: unknown;
}

export interface Server extends Resource {
  name: string;
  status: string;
  metadata: Record<string, string>;
  addresses: Record<string, { addr: string; 'OS-EXT-IPS:type': string }[]>;
}

export interface IronicNode {
  uuid: string;
  name: string | null;
  owner: string | null;
  provision_state: string;
  target_provision_state: string | null;
  instance_uuid: string | null;
  last_error: string | null;
  maintenance: boolean;
  extra: Record<string, unknown>;
  driver_info: Record<string, unknown>;
  [field: string]: unknown;
}

/** `root` is the admin of the whole cloud, but to Ironic only of its own project. `system` is the admin of all Ironic. */
export type Caller = Who | 'root' | 'system';

/** What the cloud holds for one test, read past the proxy: no fault touches these calls and no count includes them. */
export class CloudContents {
  constructor(
    protected readonly target: Target,
    readonly accounts: Accounts,
  ) {}

  get projectId() {
    return this.accounts.users.test.projectId;
  }

  session(as: Caller) {
    return as === 'root' || as === 'system' ? this.target[as] : this.accounts.users[as].session;
  }

  /** `path` has no version: `request('test', 'compute', 'GET', '/servers/detail')`. No status makes it throw. */
  request<Body = unknown>(
    as: Caller,
    service: Service,
    method: string,
    path: string,
    body?: unknown,
    headers?: Headers,
  ) {
    return this.session(as).request<Body>(service, method, path, body, headers);
  }

  servers(as: Who = 'test') {
    return this.session(as).list<Server>('compute', '/servers/detail', 'servers');
  }

  async server(id: string) {
    return (await this.session('root').call<{ server: Server }>('compute', 'GET', `/servers/${id}`)).server;
  }

  ports(as: Who = 'test') {
    return this.session(as).list<Resource>('network', `/ports?${this.ownedBy(as)}`, 'ports');
  }

  floatingIps(as: Who = 'test') {
    return this.session(as).list<Resource>('network', `/floatingips?${this.ownedBy(as)}`, 'floatingips');
  }

  async volumes(as: Who = 'test') {
    const session = this.session(as);
    return (await session.offers('volume')) ? session.list<Resource>('volume', '/volumes/detail', 'volumes') : [];
  }

  /** Waits until the volume has this status. */
  volumeOnce(id: string, status: string) {
    return eventually(async () => {
      const { volume } = await this.session('root').call<{ volume: Resource }>('volume', 'GET', `/volumes/${id}`);
      assert.equal(volume.status, status);
      return volume;
    });
  }

  async networkId(name: string) {
    const [network] = await this.session('test').list('network', `/networks?name=${name}`, 'networks');
    return network.id;
  }

  /** The lab's Ironic is shared, so there this test's nodes are told by their owner. */
  nodes() {
    const filter = this.target.simulator ? '' : `?owner=${this.projectId}`;
    return this.session('system').list<IronicNode>('baremetal', `/nodes/detail${filter}`, 'nodes');
  }

  node(nameOrUuid: string) {
    return this.session('system').call<IronicNode>('baremetal', 'GET', `/nodes/${nameOrUuid}`);
  }

  /** What Nova counts against the project's quota. */
  async usage() {
    type Limits = { limits: { absolute: Record<'totalCoresUsed' | 'totalInstancesUsed' | 'totalRAMUsed', number> } };
    const { absolute } = (await this.session('test').call<Limits>('compute', 'GET', '/limits')).limits;
    return { cores: absolute.totalCoresUsed, instances: absolute.totalInstancesUsed, ramMb: absolute.totalRAMUsed };
  }

  /** Fails, naming them, if the project has any server, port, floating IP, volume or node. Fits `eventually`. */
  async assertEmpty() {
    const kinds = ['servers', 'ports', 'floatingIps', 'volumes', 'nodes'] as const;
    const left = await Promise.all(
      kinds.map(async (kind) => (await this[kind]()).map((item) => `${kind}: ${item.name || item.id || item.uuid}`)),
    );
    assert.deepEqual(left.flat(), []);
    return true;
  }

  protected ownedBy(as: Who) {
    return `project_id=${this.accounts.users[as].projectId}`;
  }
}
