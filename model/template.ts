// What a server template asks for, besides the server itself.
import type { ServerTemplate } from './spec.js';

// An `address` is a floating IP.
export type ResourceKind = 'server' | 'volume' | 'address';

export function resourceKindsOf({ bootVolume, floatingIp }: ServerTemplate): ResourceKind[] {
  return ['server', ...(bootVolume ? ['volume' as const] : []), ...(floatingIp ? ['address' as const] : [])];
}

/** One entry under a template's `register`. */
export interface Registration {
  registry: string;
  options: Record<string, unknown>;
}

/** In the order in which a server is registered: Ironic, the webhook, then custom registries by name. */
export function registrationsOf({ register }: Pick<ServerTemplate, 'register'>): Registration[] {
  const { ironic, webhook, custom = {} } = register ?? {};
  const all = [...Object.entries({ ironic, webhook }), ...Object.entries(custom).sort(([a], [b]) => (a < b ? -1 : 1))];
  return all.flatMap(([registry, options]) => (options ? [{ registry, options }] : []));
}
