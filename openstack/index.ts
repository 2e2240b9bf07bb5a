export { Cloud, type Endpoint, type Scope } from './cloud.js';
export { Clouds, type CloudsOptions } from './clouds.js';
export type { ConfigSource } from './config/cloud-config.js';
export { AuthError, CloudError, ConfigError, HttpError, NetworkError, type NetworkErrorKind } from './errors.js';
export type { RequestEvent } from './http/transport.js';
export { SERVICE_NAMES, type ServiceName } from './service-types.js';
export { inspectedProperties, type BiosSetting, type Inventory } from './services/baremetal-hardware.js';
export type {
  Baremetal,
  CleanStep,
  ConfigDrive,
  PatchOperation,
  PowerTarget,
  ProvisionTarget,
} from './services/baremetal.js';
export type { Driver, NewNode, Node, NodePort, RaidVolume } from './services/baremetal-resources.js';
export type { Compute, ComputeLimits, NewServer } from './services/compute.js';
export type { Address, Fault, Flavor, Keypair, Server, ServerGroup, Zone } from './services/compute-resources.js';
export type { Quota } from './services/fields.js';
export type { Image, Images } from './services/image.js';
export type { Balancer, BalancerMember, BalancerPool, LoadBalancing } from './services/load-balancer.js';
export type { Networking, NetworkLimits, NewPort } from './services/network.js';
export type { FloatingIp, Network, Port, SecurityGroup, Subnet } from './services/network-resources.js';
export type { NewVolume, Volume, VolumeLimits, Volumes } from './services/volume.js';
