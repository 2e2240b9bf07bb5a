import { z } from 'zod';
import { count, flag, listOf, optionalText, optionalTime, orElse, text } from './fields.js';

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

export interface Subnet {
  id: string;
  name: string;
  networkId: string;
  ipVersion: number;
  cidr: string;
}

export interface Port {
  id: string;
  name: string;
  description: string;
  projectId?: string;
  createdAt?: string;
  portSecurity: boolean;
  securityGroupIds: string[];
  networkId: string;
  deviceId?: string;
  deviceOwner?: string;
  /** The hypervisor or Ironic node that the port is bound to. Only an admin sees it. */
  boundTo?: string;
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
  createdAt?: string;
}

const owned = z.object({ id: z.string(), project_id: optionalText, tenant_id: optionalText });

export const networkSchema: z.ZodType<Network> = owned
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

export const subnetSchema: z.ZodType<Subnet> = z
  .object({ id: text, name: text, cidr: text, network_id: z.string(), ip_version: count })
  .transform(({ network_id, ip_version, ...subnet }) => ({ ...subnet, networkId: network_id, ipVersion: ip_version }));

export const routerSchema = z
  .object({ id: z.string(), external_gateway_info: z.object({ network_id: optionalText }).nullish() })
  .transform((raw) => ({ id: raw.id, gatewayNetworkId: raw.external_gateway_info?.network_id }));

export const securityGroupSchema: z.ZodType<SecurityGroup> = owned
  .extend({ name: text })
  .transform((raw) => ({ id: raw.id, name: raw.name, projectId: raw.project_id ?? raw.tenant_id }));

export const portSchema: z.ZodType<Port> = owned
  .extend({
    name: text,
    description: text,
    created_at: optionalTime,
    port_security_enabled: orElse(z.boolean(), true),
    security_groups: listOf(z.string()),
    network_id: z.string(),
    device_id: optionalText,
    device_owner: optionalText,
    'binding:host_id': optionalText,
    status: text,
    mac_address: text,
    fixed_ips: listOf(z.object({ ip_address: z.string(), subnet_id: optionalText })),
  })
  .transform((raw) => ({
    id: raw.id,
    name: raw.name,
    description: raw.description,
    projectId: raw.project_id ?? raw.tenant_id,
    createdAt: raw.created_at,
    portSecurity: raw.port_security_enabled,
    securityGroupIds: raw.security_groups,
    networkId: raw.network_id,
    deviceId: raw.device_id,
    deviceOwner: raw.device_owner,
    boundTo: raw['binding:host_id'],
    status: raw.status,
    macAddress: raw.mac_address,
    fixedIps: raw.fixed_ips.map((ip) => ({ address: ip.ip_address, subnetId: ip.subnet_id })),
  }));

export const floatingIpSchema: z.ZodType<FloatingIp> = owned
  .extend({
    floating_ip_address: z.string(),
    floating_network_id: text,
    port_id: optionalText,
    fixed_ip_address: optionalText,
    port_details: z.object({ device_id: optionalText }).nullish(),
    status: text,
    description: text,
    created_at: optionalTime,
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
    createdAt: raw.created_at,
  }));
