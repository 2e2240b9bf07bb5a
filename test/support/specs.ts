import type { Scaling } from '../../model/scaling.js';
import type { FixedPoolSpec, PoolSpec, ScalingPoolSpec, ServerSpec, ServerTemplate } from '../../model/spec.js';

/** Short enough to see several attempts in a test. */
export const QUICK = { backoff: { initial: '300ms', max: '1s' } };

const TEMPLATE: ServerTemplate = { image: 'lab-image', flavor: 'tiny', networks: [] };

/** Every part that a server can have in the cloud. */
export const WITH_PARTS = { networks: ['lab-net'], bootVolume: { sizeGb: 1 }, floatingIp: { network: 'public' } };

/** Without a network unless asked, as Neutron is the lab's slow part. */
export function serverSpec(
  name: string,
  server: Partial<ServerTemplate> = {},
  policy: ServerSpec['policy'] = {},
): ServerSpec {
  return { kind: 'Server', name, cloud: 'test', server: { ...TEMPLATE, ...server }, policy: { ...QUICK, ...policy } };
}

export function poolSpec(
  name: string,
  replicas: number,
  server: Partial<ServerTemplate> = {},
  policy: PoolSpec['policy'] = {},
): FixedPoolSpec {
  return { ...serverSpec(name, server), kind: 'Pool', replicas, policy: { ...QUICK, ...policy } };
}

export function scalingPoolSpec(
  name: string,
  scaling: Scaling,
  server: Partial<ServerTemplate> = {},
  policy: PoolSpec['policy'] = {},
): ScalingPoolSpec {
  return { ...serverSpec(name, server), kind: 'Pool', scaling, policy: { ...QUICK, ...policy } };
}
