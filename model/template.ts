// What a server template asks for, besides the server itself.
import { BUILT_IN_REGISTRIES, type BuiltInRegistryKey } from './built-in-registries.js';
import type { ServerTemplate } from './spec.js';

// An `address` is a floating IP.
export type ResourceKind = 'server' | 'volume' | 'address';

export function isResourceKind(kind: string): kind is ResourceKind {
  return ['server', 'volume', 'address'].includes(kind);
}

export function resourceKindsOf({ bootVolume, floatingIp }: ServerTemplate): ResourceKind[] {
  return ['server', ...(bootVolume ? ['volume' as const] : []), ...(floatingIp ? ['address' as const] : [])];
}

/** One entry under a template's `register`. */
export interface Registration {
  registry: string;
  options: Record<string, unknown>;
}

/** The built-in registries first, and then the custom registries by name. */
export function registrationsOf({ register }: Pick<ServerTemplate, 'register'>): Registration[] {
  const keys = Object.keys(BUILT_IN_REGISTRIES) as BuiltInRegistryKey[];
  const builtIn = keys.map((key) => [BUILT_IN_REGISTRIES[key], register?.[key]] as const);
  const custom = Object.entries(register?.custom ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return [...builtIn, ...custom].flatMap(([registry, options]) => (options ? [{ registry, options }] : []));
}

/** Why a machine leaves a registry. With `changed` and `unregistered`, the server itself stays. */
export type LeaveReason =
  'deleted' | 'failed' | 'outdated' | 'unhealthy' | 'surplus' | 'idle' | 'used' | 'changed' | 'unregistered';
