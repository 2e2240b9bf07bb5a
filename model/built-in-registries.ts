/**
 * Each key of its own under `register`, and the name under which that registry is stored and shown. A server is
 * registered in this order. A custom registry's name is in lower case, so a name with a capital clashes with none.
 */
export const BUILT_IN_REGISTRIES = {
  ironic: 'ironic',
  kubernetes: 'Kubernetes',
  webhook: 'webhook',
  loadBalancer: 'Octavia',
} as const;
export type BuiltInRegistryKey = keyof typeof BUILT_IN_REGISTRIES;
export type BuiltInRegistryName = (typeof BUILT_IN_REGISTRIES)[BuiltInRegistryKey];
