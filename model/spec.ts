// The spec's types alone, so that workflows can use them without loading zod.
export type { SecretRef, UserData } from './schema/common.js';
export type { HostSpec } from './schema/host.js';
export type { IronicRegistration, WebhookRegistration } from './schema/register.js';
export type { PoolSpec, ServerSpec, ServerTemplate } from './schema/server.js';
export type { Spec } from './schema/spec.js';
