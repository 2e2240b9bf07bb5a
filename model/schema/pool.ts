import { z } from 'zod';
import { MAX_REPLICAS, type Scaling } from '../scaling.js';
import { cloud, count, duration, labels, name, positive, protect } from './common.js';
import { plainTemplate, server, serverPolicy, type ServerTemplate } from './server.js';

/** Leaves room in a DNS label for a hyphen and a five-digit slot. */
const MAX_POOL_NAME = 57;

const replicas = count.max(MAX_REPLICAS, `must be at most ${MAX_REPLICAS}`);

const scaling = z
  .strictObject({
    min: replicas.optional().describe('Members to keep even when nothing is leased. Default 0.'),
    max: replicas.describe('The most members that the cloud ever holds.'),
    spare: replicas.optional().describe('Idle members to keep ready for the next lease. Default 0.'),
    idleTimeout: duration.optional().describe('How long a member that is not needed stays. Default 5m.'),
  })
  .superRefine((bounds, context) => {
    for (const key of ['min', 'spare'] as const) {
      if ((bounds[key] ?? 0) <= bounds.max) continue;
      context.addIssue({ code: 'custom', path: [key], message: `must not be above max, which is ${bounds.max}` });
    }
  })
  .describe('In place of replicas: the pool grows and shrinks with its leases.') satisfies z.ZodType<Scaling>;

const poolPolicy = z
  .strictObject({
    ...serverPolicy,
    unhealthyAfter: duration
      .optional()
      .describe('How long a member may stay in ERROR, or unhealthy in a registry. Default 5m.'),
    maxInFlight: positive.max(1000).optional().describe('Members being built at once. Default 100.'),
    maxSurge: count.max(1000).optional().describe('Extra members during a rollout. Default 1.'),
    maxUnavailable: count.optional().describe('Members that a rollout may take away first. Default 0.'),
    reuse: z.boolean().optional().describe('Whether a released member is leased again. Default false: it is deleted.'),
    maxAge: duration.optional().describe('Members older than this are replaced, as in a rollout. Off by default.'),
  })
  .refine(({ maxSurge, maxUnavailable }) => maxSurge !== 0 || Boolean(maxUnavailable), {
    path: ['maxSurge'],
    error: 'can be 0 only if maxUnavailable is at least 1, or no member could ever be replaced',
  });

// A pool of a fixed size.
export const poolSpec = z.strictObject({
  kind: z.literal('Pool'),
  name: name.max(MAX_POOL_NAME, `must be at most ${MAX_POOL_NAME} characters, to leave room for members' numbers`),
  cloud,
  labels,
  protect,
  replicas,
  server: plainTemplate,
  policy: poolPolicy.optional(),
});
export type PlainPoolSpec = z.infer<typeof poolSpec>;

export interface FixedPoolSpec extends Omit<PlainPoolSpec, 'server'> {
  server: ServerTemplate;
}

/** A pool that grows and shrinks with its leases. */
export interface ScalingPoolSpec extends Omit<FixedPoolSpec, 'replicas'> {
  scaling: Scaling;
}

export type PoolSpec = FixedPoolSpec | ScalingPoolSpec;

const memberTemplate = server.superRefine(({ register, networks, floatingIp, volumes = [] }, context) => {
  const refuse = (path: (string | number)[], instead: string): void =>
    context.addIssue({ code: 'custom', path, message: `cannot be shared by the members of a pool: ${instead}` });
  if (register?.ironic?.node !== undefined)
    refuse(['register', 'ironic', 'node'], 'use driver, to enroll a node for each');
  for (const [index, entry] of networks.entries()) {
    const key = typeof entry === 'string' ? undefined : ['port', 'fixedIp'].find((each) => each in entry);
    if (key) refuse(['networks', index, key], 'use {network: NAME, stable: true}, to make a port for each');
  }
  if (floatingIp && 'address' in floatingIp)
    refuse(['floatingIp', 'address'], 'use {network: NAME, stable: true}, to take an address for each');
  for (const [index, entry] of volumes.entries()) {
    if ('volume' in entry)
      refuse(['volumes', index, 'volume'], 'use {name: NAME, sizeGb: N}, to make a volume for each');
  }
});

/** So that a mistake in the size is reported beside any other mistake, and not only once those are corrected. */
const ALWAYS = { when: (): boolean => true };

/** One object for both forms, so that a mistake is named by its key, and not as "matches neither form". */
export const anyPoolSpec = poolSpec
  .extend({ server: memberTemplate, replicas: replicas.optional(), scaling: scaling.optional() })
  .refine((pool) => pool.replicas !== undefined || pool.scaling !== undefined, {
    ...ALWAYS,
    path: ['replicas'],
    error: 'is missing',
  })
  .refine((pool) => pool.replicas === undefined || pool.scaling === undefined, {
    ...ALWAYS,
    path: ['scaling'],
    error:
      'cannot be given with replicas: keep replicas for a fixed size, or scaling for a size that follows the leases',
  })
  .meta({ if: { required: ['scaling'] }, then: { not: { required: ['replicas'] } }, else: { required: ['replicas'] } });
