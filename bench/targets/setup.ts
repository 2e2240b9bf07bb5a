import type { PoolSpec, ServerTemplate } from '../../model/spec.js';
import { startMuster, type MusterOptions, type TestMuster } from '../../test/support/muster.js';
import { CACHED_ATTRIBUTES } from '../../test/support/temporal.js';

export const TEMPLATE: ServerTemplate = { image: 'lab-image', flavor: 'tiny', networks: ['lab-net'] };
export const PATIENCE = { timeoutMs: 30 * 60_000 };

/** Worker processes and a Temporal on a database file, as `muster dev` has them. */
export function startBench(options: MusterOptions): Promise<TestMuster> {
  return startMuster({
    ownTemporal: CACHED_ATTRIBUTES,
    quota: { ports: -1 },
    cloud: { keepBodies: false, target: 'simulator' },
    workerOptions: { auditInterval: '30s' },
    ...options,
  });
}

export function pool(replicas: number): PoolSpec {
  return { kind: 'Pool', name: 'bench', cloud: 'test', replicas, server: TEMPLATE };
}

export const rounded = (value: number, digits = 1): number => Number(value.toFixed(digits));
