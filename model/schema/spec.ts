import { z } from 'zod';
import { hostSpec } from './host.js';
import { poolSpec, serverSpec } from './server.js';

/** A spec travels whole in workflow inputs, and Temporal starts to warn about payloads at 256 kB. */
export const MAX_SPEC_BYTES = 128 * 1024;

export const spec = z
  .discriminatedUnion('kind', [serverSpec, poolSpec, hostSpec], { error: 'must be Server, Pool or Host' })
  .refine(
    (whole) => new TextEncoder().encode(JSON.stringify(whole)).length <= MAX_SPEC_BYTES,
    `is over ${MAX_SPEC_BYTES / 1024} KiB, too large for Temporal to pass around: move its user data into a secret`,
  );
export type Spec = z.infer<typeof spec>;
