/** Neutron's records are stored as its API shows them, so that any field can be a filter. */
export interface Resource {
  id: string;
  project_id: string;
  tenant_id: string;
  description: string;
  tags: string[];
  created_at: string;
}

export interface Network extends Resource {
  name: string;
  status: 'ACTIVE';
  shared: boolean;
  'router:external': boolean;
  /** Absent from a state file of the first release. */
  port_security_enabled?: boolean;
  subnets: string[];
}

export interface Subnet extends Resource {
  name: string;
  network_id: string;
  ip_version: 4 | 6;
  cidr: string;
  /** The simulator's own data, which the API does not show. */
  internal: { routed: boolean; cursor: number; taken: Record<string, true> };
}

export interface FixedIp {
  subnet_id: string;
  ip_address: string;
}

export interface Port extends Resource {
  name: string;
  network_id: string;
  status: 'ACTIVE' | 'DOWN';
  mac_address: string;
  fixed_ips: FixedIp[];
  device_id: string;
  device_owner: string;
  security_groups: string[];
  port_security_enabled: boolean;
}

export interface Router extends Resource {
  name: string;
  external_gateway_info: { network_id: string } | null;
}

export interface SecurityGroup extends Resource {
  name: string;
}

export interface FloatingIp extends Resource {
  floating_network_id: string;
  floating_ip_address: string;
  fixed_ip_address: string | null;
  port_id: string | null;
  status: 'DOWN';
}
