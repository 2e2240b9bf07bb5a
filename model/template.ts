// What a server template asks for, besides the server itself.
import { BUILT_IN_REGISTRIES, type BuiltInRegistryKey } from './built-in-registries.js';
import { addressLifeOf } from './parts.js';
import { findPreparedValues } from './placeholders.js';
import type { ServerTemplate } from './spec.js';

// An `address` is a floating IP.
export type ResourceKind = 'server' | 'volume' | 'address';

export function isResourceKind(kind: string): kind is ResourceKind {
  return ['server', 'volume', 'address'].includes(kind);
}

/** What each attempt makes. */
export function resourceKindsOf(template: ServerTemplate): ResourceKind[] {
  const hasAddress = addressLifeOf(template) === 'attempt';
  return ['server', ...(template.bootVolume ? ['volume' as const] : []), ...(hasAddress ? ['address' as const] : [])];
}

export function zonesOf({ availabilityZone: zones = [] }: Pick<ServerTemplate, 'availabilityZone'>): string[] {
  return typeof zones === 'string' ? [zones] : Array.isArray(zones) ? zones : zones.spread;
}

export function isSpread({ availabilityZone }: ServerTemplate): boolean {
  return typeof availabilityZone === 'object' && 'spread' in availabilityZone;
}

/** One entry under a template's `register`. */
export interface Registration {
  registry: string;
  options: Record<string, unknown>;
}

export function registrationsOf({ register }: Pick<ServerTemplate, 'register'>): Registration[] {
  const keys = Object.keys(BUILT_IN_REGISTRIES) as BuiltInRegistryKey[];
  const builtIn = keys.map((key) => [BUILT_IN_REGISTRIES[key], register?.[key]] as const);
  return [...builtIn, ...Object.entries(register?.custom ?? {})]
    .flatMap(([registry, options]) => (options ? [{ registry, options }] : []))
    .sort(byRegistrationOrder);
}

/** The built-in registries first, and then the custom registries by name. */
export function byRegistrationOrder({ registry: a }: Registration, { registry: b }: Registration): number {
  const builtIn: string[] = Object.values(BUILT_IN_REGISTRIES);
  const rankOf = (name: string): number => (builtIn.includes(name) ? builtIn.indexOf(name) : builtIn.length);
  return rankOf(a) - rankOf(b) || (a < b ? -1 : 1);
}

/** A registry's name as a spec has it. */
export function specKeyOf(registry: string): string {
  return Object.entries(BUILT_IN_REGISTRIES).find(([, name]) => name === registry)?.[0] ?? registry;
}

/** The registries that make something for each attempt, before its server is created. */
export function preparationsOf({ register, userData }: ServerTemplate): Registration[] {
  const text = typeof userData === 'object' && 'template' in userData ? userData.template : '';
  const named = register?.custom ? findPreparedValues(text).map(({ source }) => source) : [];
  if (register?.kubernetes?.bootstrapToken) named.push(BUILT_IN_REGISTRIES.kubernetes);
  return named.length > 0 ? registrationsOf({ register }).filter(({ registry }) => named.includes(registry)) : [];
}

/** Why a machine leaves a registry. With `changed` and `unregistered`, the server itself stays. */
export type LeaveReason =
  'deleted' | 'failed' | 'outdated' | 'unhealthy' | 'surplus' | 'idle' | 'used' | 'changed' | 'unregistered';

export function serverStays(reason: LeaveReason | undefined): boolean {
  return reason === 'changed' || reason === 'unregistered';
}
