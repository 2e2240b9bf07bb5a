import { z } from 'zod';
import { HttpError } from '../errors.js';
import type { Api } from '../http/api.js';
import { path } from '../http/url.js';
import { count, looksLikeUuid, quota, type Quota } from './fields.js';
import {
  floatingIpSchema,
  networkSchema,
  portSchema,
  routerSchema,
  securityGroupSchema,
  subnetSchema,
  type FloatingIp,
  type Network,
  type Port,
  type SecurityGroup,
  type Subnet,
} from './network-resources.js';

export type NetworkLimits = Record<'ports' | 'floatingIps', Quota>;

export interface NewPort {
  name: string;
  description: string;
  networkId: string;
  subnetId?: string;
  address?: string;
  /** Empty for the project's default group. */
  securityGroupIds: readonly string[];
}

const onePort = z.object({ port: portSchema }).transform((body) => body.port);
const oneFloatingIp = z.object({ floatingip: floatingIpSchema }).transform((body) => body.floatingip);

const usage = z
  .object({ limit: z.coerce.number(), used: count, reserved: count })
  .optional()
  .transform((raw) => (raw ? quota(raw.limit, raw.used + raw.reserved) : quota(-1, 0)));

const limitsSchema: z.ZodType<NetworkLimits> = z
  .object({ quota: z.object({ port: usage, floatingip: usage }) })
  .transform((body) => ({ ports: body.quota.port, floatingIps: body.quota.floatingip }));

/** Neutron. It may ignore a filter or match it regardless of case, so every result is compared again here. */
export class Networking {
  constructor(private readonly api: Api) {}

  /** The network with this id, or else all networks with exactly this name. */
  async findNetworks(nameOrId: string): Promise<Network[]> {
    const list = (query: Record<string, string>) => this.api.list('/networks', 'networks', networkSchema, query);
    const byId = await withId(nameOrId, list);
    return byId.length > 0 ? byId : (await list({ name: nameOrId })).filter(({ name }) => name === nameOrId);
  }

  /** A name is looked up in this project only, as an admin sees the `default` group of every project. */
  async findSecurityGroups(nameOrId: string): Promise<SecurityGroup[]> {
    const list = (query: Record<string, string>) =>
      this.api.list('/security-groups', 'security_groups', securityGroupSchema, query);
    const byId = await withId(nameOrId, list);
    if (byId.length > 0) return byId;
    const project = await this.api.projectId();
    const groups = await list({ name: nameOrId, project_id: project });
    return groups.filter((group) => group.name === nameOrId && group.projectId === project);
  }

  async listPorts({ deviceId }: { deviceId: string }): Promise<Port[]> {
    const ports = await this.api.list('/ports', 'ports', portSchema, { device_id: deviceId });
    return ports.filter((port) => port.deviceId === deviceId);
  }

  async listProjectPorts(): Promise<Port[]> {
    const project = await this.api.projectId();
    const ports = await this.api.list('/ports', 'ports', portSchema, { project_id: project });
    return ports.filter((port) => port.projectId === project);
  }

  /** The port with this id, or else this project's ports with exactly this name. */
  async findPorts(nameOrId: string): Promise<Port[]> {
    const list = (query: Record<string, string>) => this.api.list('/ports', 'ports', portSchema, query);
    const byId = await withId(nameOrId, list);
    if (byId.length > 0) return byId;
    const project = await this.api.projectId();
    return (await list({ name: nameOrId })).filter((port) => port.name === nameOrId && port.projectId === project);
  }

  async getPort(id: string): Promise<Port | undefined> {
    return this.api.find(path`/ports/${id}`, onePort);
  }

  /** Not repeatable: each call that arrives makes a port, unless it asks for an address. */
  async createPort({ name, description, networkId, subnetId, address, securityGroupIds }: NewPort): Promise<Port> {
    const port = {
      name,
      description,
      network_id: networkId,
      fixed_ips: (subnetId ?? address) ? [{ subnet_id: subnetId, ip_address: address }] : undefined,
      security_groups: securityGroupIds.length > 0 ? securityGroupIds : undefined,
    };
    return this.api.read({ method: 'POST', path: '/ports', body: { port }, slow: true }, onePort);
  }

  async updatePort(id: string, changes: Partial<Pick<Port, 'description' | 'securityGroupIds'>>): Promise<void> {
    const port = { description: changes.description, security_groups: changes.securityGroupIds };
    await this.api.send({ method: 'PUT', path: path`/ports/${id}`, body: { port } });
  }

  async deletePort(id: string): Promise<boolean> {
    return (await this.api.remove(path`/ports/${id}`)) !== undefined;
  }

  /** Only the owner of a network sees the ports that other projects have on it. */
  async listPortsOn(networkId: string): Promise<Port[]> {
    const ports = await this.api.list('/ports', 'ports', portSchema, { network_id: networkId });
    return ports.filter((port) => port.networkId === networkId);
  }

  /** Empty for an external network that is not shared, whose subnets a member cannot see. */
  async listSubnets(networkId: string): Promise<Subnet[]> {
    const subnets = await this.api.list('/subnets', 'subnets', subnetSchema, { network_id: networkId });
    return subnets.filter((subnet) => subnet.networkId === networkId);
  }

  listRouters(): Promise<{ id: string; gatewayNetworkId?: string }[]> {
    return this.api.list('/routers', 'routers', routerSchema);
  }

  /** With a port, it allocates and binds in one call, so that nobody else can take the address in between. */
  async createFloatingIp(ip: { networkId: string; portId?: string; description: string }): Promise<FloatingIp> {
    const floatingip = { floating_network_id: ip.networkId, port_id: ip.portId, description: ip.description };
    return this.api.read({ method: 'POST', path: '/floatingips', body: { floatingip }, slow: true }, oneFloatingIp);
  }

  /** Only this project's floating IPs. */
  async listFloatingIps({ portId }: { portId?: string } = {}): Promise<FloatingIp[]> {
    const project = await this.api.projectId();
    const query = { project_id: project, port_id: portId };
    const ips = await this.api.list('/floatingips', 'floatingips', floatingIpSchema, query);
    return ips.filter((ip) => ip.projectId === project);
  }

  async getFloatingIp(id: string): Promise<FloatingIp | undefined> {
    return this.api.find(path`/floatingips/${id}`, oneFloatingIp);
  }

  /** A `portId` of null unbinds it. */
  async updateFloatingIp(id: string, changes: { description?: string; portId?: string | null }): Promise<FloatingIp> {
    const body = { floatingip: { description: changes.description, port_id: changes.portId } };
    return this.api.read({ method: 'PUT', path: path`/floatingips/${id}`, body }, oneFloatingIp);
  }

  async deleteFloatingIp(id: string): Promise<boolean> {
    return (await this.api.remove(path`/floatingips/${id}`)) !== undefined;
  }

  /** Unlimited where the cloud lacks the quota details extension, or hides it from ordinary users. */
  async limits(): Promise<NetworkLimits> {
    const project = await this.api.projectId();
    try {
      return await this.api.read({ method: 'GET', path: path`/quotas/${project}/details` }, limitsSchema);
    } catch (error) {
      const notOffered = error instanceof HttpError && error.service === 'network' && [403, 404].includes(error.status);
      if (notOffered) return { ports: quota(-1, 0), floatingIps: quota(-1, 0) };
      throw error;
    }
  }
}

async function withId<T extends { id: string }>(id: string, list: (query: { id: string }) => Promise<T[]>) {
  return looksLikeUuid(id) ? (await list({ id })).filter((item) => item.id === id.toLowerCase()) : [];
}
