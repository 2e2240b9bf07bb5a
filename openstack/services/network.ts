import { z } from 'zod';
import { HttpError } from '../errors.js';
import type { Api } from '../http/api.js';
import { path } from '../http/url.js';
import { count, flag, listOf, looksLikeUuid, optionalText, orElse, quota, text, type Quota } from './fields.js';

export interface Network {
  id: string;
  name: string;
  status: string;
  external: boolean;
  shared: boolean;
  portSecurity: boolean;
  projectId?: string;
  subnetIds: string[];
}

export interface SecurityGroup {
  id: string;
  name: string;
  projectId?: string;
}

export interface Port {
  id: string;
  networkId: string;
  deviceId?: string;
  deviceOwner?: string;
  status: string;
  macAddress: string;
  fixedIps: { address: string; subnetId?: string }[];
}

export interface FloatingIp {
  id: string;
  address: string;
  networkId: string;
  portId?: string;
  fixedAddress?: string;
  /** The server that has the port. Absent on a cloud without the `fip-port-details` extension. */
  deviceId?: string;
  status: string;
  description: string;
  projectId?: string;
}

export type NetworkLimits = Record<'ports' | 'floatingIps', Quota>;

const owned = z.object({ id: z.string(), project_id: optionalText, tenant_id: optionalText });

const networkSchema: z.ZodType<Network> = owned
  .extend({
    name: text,
    status: text,
    'router:external': flag,
    shared: flag,
    port_security_enabled: orElse(z.boolean(), true),
    subnets: listOf(z.string()),
  })
  .transform((raw) => ({
    id: raw.id,
    name: raw.name,
    status: raw.status,
    external: raw['router:external'],
    shared: raw.shared,
    portSecurity: raw.port_security_enabled,
    projectId: raw.project_id ?? raw.tenant_id,
    subnetIds: raw.subnets,
  }));

const subnetSchema = z
  .object({ network_id: z.string(), ip_version: count })
  .transform((raw) => ({ networkId: raw.network_id, ipVersion: raw.ip_version }));

const routerSchema = z
  .object({ id: z.string(), external_gateway_info: z.object({ network_id: optionalText }).nullish() })
  .transform((raw) => ({ id: raw.id, gatewayNetworkId: raw.external_gateway_info?.network_id }));

const securityGroupSchema: z.ZodType<SecurityGroup> = owned
  .extend({ name: text })
  .transform((raw) => ({ id: raw.id, name: raw.name, projectId: raw.project_id ?? raw.tenant_id }));

const portSchema: z.ZodType<Port> = z
  .object({
    id: z.string(),
    network_id: z.string(),
    device_id: optionalText,
    device_owner: optionalText,
    status: text,
    mac_address: text,
    fixed_ips: listOf(z.object({ ip_address: z.string(), subnet_id: optionalText })),
  })
  .transform((raw) => ({
    id: raw.id,
    networkId: raw.network_id,
    deviceId: raw.device_id,
    deviceOwner: raw.device_owner,
    status: raw.status,
    macAddress: raw.mac_address,
    fixedIps: raw.fixed_ips.map((ip) => ({ address: ip.ip_address, subnetId: ip.subnet_id })),
  }));

const floatingIpSchema: z.ZodType<FloatingIp> = owned
  .extend({
    floating_ip_address: z.string(),
    floating_network_id: text,
    port_id: optionalText,
    fixed_ip_address: optionalText,
    port_details: z.object({ device_id: optionalText }).nullish(),
    status: text,
    description: text,
  })
  .transform((raw) => ({
    id: raw.id,
    address: raw.floating_ip_address,
    networkId: raw.floating_network_id,
    portId: raw.port_id,
    fixedAddress: raw.fixed_ip_address,
    deviceId: raw.port_details?.device_id,
    status: raw.status,
    description: raw.description,
    projectId: raw.project_id ?? raw.tenant_id,
  }));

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

  /** Only the owner of a network sees the ports that other projects have on it. */
  async listPortsOn(networkId: string): Promise<Port[]> {
    const ports = await this.api.list('/ports', 'ports', portSchema, { network_id: networkId });
    return ports.filter((port) => port.networkId === networkId);
  }

  /** Empty for an external network that is not shared, whose subnets a member cannot see. */
  async listSubnets(networkId: string): Promise<{ ipVersion: number }[]> {
    const subnets = await this.api.list('/subnets', 'subnets', subnetSchema, { network_id: networkId });
    return subnets.filter((subnet) => subnet.networkId === networkId);
  }

  listRouters(): Promise<{ id: string; gatewayNetworkId?: string }[]> {
    return this.api.list('/routers', 'routers', routerSchema);
  }

  /** Allocates and binds in one call, so that nobody else can take the address in between. */
  async createFloatingIp(ip: { networkId: string; portId: string; description: string }): Promise<FloatingIp> {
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

  async updateFloatingIp(
    id: string,
    changes: Partial<Pick<FloatingIp, 'description' | 'portId'>>,
  ): Promise<FloatingIp> {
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
