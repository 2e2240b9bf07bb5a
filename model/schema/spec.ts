import { z } from 'zod';
import { hostSpec, type HostSpec } from './host.js';
import { anyPoolSpec, poolSpec, type PoolSpec } from './pool.js';
import { anyServerSpec, serverSpec, type ServerSpec } from './server.js';

/** A spec travels whole in workflow inputs, and Temporal starts to warn about payloads at 256 kB. */
export const MAX_SPEC_BYTES = 128 * 1024;

// Gives the SDK's type `Spec`, in which every pool has `replicas` and each network is a name. Programs rely on that.
export const spec = z.discriminatedUnion('kind', [serverSpec, poolSpec, hostSpec]);
export type FixedSpec = z.infer<typeof spec>;

export const anySpec = z
  .discriminatedUnion('kind', [anyServerSpec, anyPoolSpec, hostSpec], { error: 'must be Server, Pool or Host' })
  .refine(
    (whole) => new TextEncoder().encode(JSON.stringify(whole)).length <= MAX_SPEC_BYTES,
    `is over ${MAX_SPEC_BYTES / 1024} KiB, too large for Temporal to pass around: move its user data into a secret`,
  );
export type Spec = ServerSpec | PoolSpec | HostSpec;
