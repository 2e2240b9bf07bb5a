export type ProvisioningStatus = 'ACTIVE' | 'ERROR' | 'PENDING_CREATE' | 'PENDING_UPDATE' | 'PENDING_DELETE';

/** The records have the fields that the API shows, under its names. */
export interface OctaviaResource {
  id: string;
  name: string;
  project_id: string;
  provisioning_status: ProvisioningStatus;
  tags: string[];
  created_at: string;
  updated_at: string | null;
}

export interface Balancer extends OctaviaResource {
  vip_address: string;
  vip_port_id: string;
  vip_subnet_id: string;
  vip_network_id: string;
}

export interface BalancerListener extends OctaviaResource {
  loadbalancers: [{ id: string }];
}

export interface BalancerPool extends OctaviaResource {
  loadbalancers: [{ id: string }];
  healthmonitor_id?: string;
}

export interface BalancerMember extends OctaviaResource {
  address: string;
  protocol_port: number;
  subnet_id: string | null;
  weight: number;
  admin_state_up: boolean;
  operating_status: string;
  /** The simulator's own data, which the API does not show. */
  internal: { poolId: string };
}
