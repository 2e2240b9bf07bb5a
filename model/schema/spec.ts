import { z } from 'zod';
import { hostSpec } from './host.js';
import { anyPoolSpec, poolSpec, type ScalingPoolSpec } from './pool.js';
import { serverSpec } from './server.js';

/** A spec travels whole in workflow inputs, and Temporal starts to warn about payloads at 256 kB. */
export const MAX_SPEC_BYTES = 128 * 1024;

// Gives the SDK's type `Spec`, in which every pool has `replicas`. Programs rely on that.
export const spec = z.discriminatedUnion('kind', [serverSpec, poolSpec, hostSpec]);
export type FixedSpec = z.infer<typeof spec>;

export const anySpec = z
  .discriminatedUnion('kind', [serverSpec, anyPoolSpec, hostSpec], { error: 'must be Server, Pool or Host' })
  .refine(
    (whole) => new TextEncoder().encode(JSON.stringify(whole)).length <= MAX_SPEC_BYTES,
    `is over ${MAX_SPEC_BYTES / 1024} KiB, too large for Temporal to pass around: move its user data into a secret`,
  );
export type Spec = FixedSpec | ScalingPoolSpec;
