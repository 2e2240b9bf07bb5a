/** The registries that have a key of their own under `register`, in the order in which a server is registered. */
export const BUILT_IN_REGISTRIES = ['ironic', 'webhook'] as const;
export type BuiltInRegistryName = (typeof BUILT_IN_REGISTRIES)[number];
