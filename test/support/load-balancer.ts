/** A load balancer in a test's project, as its owner sees and changes it. These calls go past the proxy. */
import type { ServerTemplate } from '../../model/spec.js';
import type { TestCloud } from './cloud.js';
import { eventually } from './eventually.js';

export interface Member {
  id: string;
  name: string;
  address: string;
  protocol_port: number;
  subnet_id: string | null;
  weight: number;
  admin_state_up: boolean;
  provisioning_status: string;
  operating_status: string;
  tags: string[];
}

export interface BalancerOptions {
  /** Its pools have a health monitor, so a new member is OFFLINE until `cloud.reportMembers` says otherwise. */
  monitored?: boolean;
  /** `lab-subnet` by default. */
  subnetId?: string;
}

export const MEMBER_WRITE = { service: 'load-balancer', where: ({ method }) => method !== 'GET' } as const;

/** The part of a server's template that puts it behind a load balancer. */
export function behind(pool: string, port = 8080, networks = ['lab-net']): Partial<ServerTemplate> {
  return { networks, register: { loadBalancer: { pool, port } } };
}

export const serverIdOf = ({ tags }: Member) => tags.find((tag) => tag.startsWith('muster:server-id='))?.split('=')[1];

/** A pending update is left out: its weight shows before it is in effect, so it may be out of service either way. */
export function isInService(member: Member) {
  const { provisioning_status, operating_status, weight, admin_state_up } = member;
  return (
    provisioning_status === 'ACTIVE' && weight > 0 && admin_state_up && /^(ONLINE|NO_MONITOR)$/.test(operating_status)
  );
}

/** An ACTIVE balancer, with a listener for each of the pools. */
export async function addBalancer(cloud: TestCloud, pools: string[], { monitored, subnetId }: BalancerOptions = {}) {
  const session = cloud.session('test');
  subnetId ??= (await session.list('network', '/subnets?name=lab-subnet', 'subnets'))[0].id;
  const fields = { name: 'front', vip_subnet_id: subnetId };
  const { id } = await session.create('load-balancer', '/lbaas/loadbalancers', 'loadbalancer', fields);
  const balancer = new TestBalancer(cloud, id, subnetId);
  // One by one: Octavia 11 can leave the parts of a balancer pending for good if they come in its create request.
  for (const name of pools) await balancer.addPool(name, monitored);
  await balancer.until('ACTIVE');
  return balancer;
}

/** Its methods are about the first pool, unless they are given another. */
export class TestBalancer {
  readonly poolIds: string[] = [];

  constructor(
    private readonly cloud: TestCloud,
    readonly id: string,
    readonly subnetId: string,
  ) {}

  get path() {
    return `/lbaas/loadbalancers/${this.id}`;
  }

  membersPath(poolId = this.poolIds[0]) {
    return `/lbaas/pools/${poolId}/members`;
  }

  async status() {
    type Body = { loadbalancer: { provisioning_status: string } };
    const { status, body } = await this.cloud.request<Body>('test', 'load-balancer', 'GET', this.path);
    return status === 404 ? 'gone' : body.loadbalancer.provisioning_status;
  }

  until(status: string) {
    return eventually(async () => (await this.status()) === status);
  }

  members(poolId?: string) {
    return this.cloud.session('test').list<Member>('load-balancer', this.membersPath(poolId), 'members');
  }

  async addPool(name: string, monitored = false) {
    const add = async (kind: string, fields: object) =>
      (await this.write<Record<string, { id: string }>>('POST', `/lbaas/${kind}s`, { [kind]: fields }))[kind].id;
    const port = 80 + this.poolIds.length;
    const listener = await add('listener', { loadbalancer_id: this.id, protocol: 'TCP', protocol_port: port });
    const pool = await add('pool', { name, listener_id: listener, protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN' });
    if (monitored) await add('healthmonitor', { pool_id: pool, type: 'TCP', delay: 5, timeout: 5, max_retries: 1 });
    this.poolIds.push(pool);
  }

  async addMember(address: string, port: number, fields: object = {}) {
    const member = { address, protocol_port: port, ...fields };
    const { id } = (await this.write<{ member: Member }>('POST', this.membersPath(), { member })).member;
    await this.until('ACTIVE');
    return (await this.members()).find((each) => each.id === id)!;
  }

  async updateMember(id: string, member: object) {
    await this.write('PUT', `${this.membersPath()}/${id}`, { member });
  }

  async deleteMember(id: string) {
    await this.write('DELETE', `${this.membersPath()}/${id}`);
  }

  /** `lab_delay=N` and `lab_fail=STEP`, as in test/lab/README.md. They already hold for this change. */
  async setTags(...tags: string[]) {
    await this.write('PUT', this.path, { loadbalancer: { tags } });
  }

  async delete() {
    await this.write('DELETE', `${this.path}?cascade=true`);
  }

  /** Repeats the write until the balancer takes it, and does not wait for its outcome. */
  private async write<Body>(method: string, path: string, body?: object) {
    const session = this.cloud.session('test');
    const send = async () => {
      if ((await this.status()).startsWith('PENDING_')) return undefined;
      return { answer: await session.call<Body>('load-balancer', method, path, body) };
    };
    return (await eventually(send)).answer;
  }
}

export async function setMemberQuota(cloud: TestCloud, member: number) {
  await cloud.session('root').call('load-balancer', 'PUT', `/lbaas/quotas/${cloud.projectId}`, { quota: { member } });
}

/** Runs `use` with a user of the test's project who lacks Octavia's role. */
export async function withReader(cloud: TestCloud, use: (login: { username: string; password: string }) => unknown) {
  const root = cloud.session('root');
  const [username, password] = [cloud.unique('reader'), cloud.unique('planted-password')];
  const { id } = await root.create('identity', '/users', 'user', { name: username, password, domain_id: 'default' });
  try {
    const [role] = await root.list('identity', '/roles?name=reader', 'roles');
    await root.call('identity', 'PUT', `/projects/${cloud.projectId}/users/${id}/roles/${role.id}`);
    await use({ username, password });
  } finally {
    await root.remove('identity', `/users/${id}`);
  }
}
