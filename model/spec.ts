// The spec's types alone, so that workflows can use them without loading zod.
export type { SecretRef } from './schema/common.js';
export type { HostSpec } from './schema/host.js';
export type { DataVolume, NamedAddress, NamedPort, NamedVolume, NetworkPort, NewAddress } from './schema/parts.js';
export type { FixedPoolSpec, PlainPoolSpec, PoolSpec, ScalingPoolSpec } from './schema/pool.js';
export type {
  IronicRegistration,
  KubernetesRegistration,
  LoadBalancerRegistration,
  WebhookRegistration,
} from './schema/register.js';
export type { PlainServerSpec, PlainTemplate, ServerSpec, ServerTemplate } from './schema/server.js';
export type { FixedSpec, Spec } from './schema/spec.js';
export type { UserData } from './schema/user-data.js';
