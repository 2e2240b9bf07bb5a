import { parseDuration } from './duration.js';

export const MAX_REPLICAS = 10_000;

/** A pool's `scaling`, as it is written. */
export interface Scaling {
  min?: number;
  max: number;
  spare?: number;
  idleTimeout?: string;
}

/** `scaling` with defaults filled in. */
export interface ScalingBounds {
  min: number;
  max: number;
  spare: number;
  idleTimeoutMs: number;
}

/** Undefined for a pool of a fixed size. */
export function resolveScaling({ scaling }: { kind: 'Pool'; scaling?: Scaling }): ScalingBounds | undefined {
  if (!scaling) return undefined;
  const { min = 0, max, spare = 0, idleTimeout = '5m' } = scaling;
  return { min, max, spare, idleTimeoutMs: parseDuration(idleTimeout) };
}

/** The most members that a pool can lease out at once. */
export function capacityOf(spec: { replicas?: number; scaling?: Scaling }): number {
  return spec.scaling?.max ?? spec.replicas ?? 0;
}
