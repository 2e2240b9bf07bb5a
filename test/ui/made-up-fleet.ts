import { randomUUID } from 'node:crypto';
import type { Resource, Snapshot } from '../../dashboard/snapshot.js';

/** A pool of 2,000, of which every fourth member has one fault. A real one would cost minutes of CPU. */
export function madeUpFleet(): Snapshot & { resources: Resource[] } {
  const common = { cloud: 'lab', labels: { env: 'prod' }, image: 'debian-12', flavor: 'm1.large' };
  const problemOf = (id: string) => ({
    reason: 'ServerError',
    message: `Server ${id} is in ERROR.`,
    fault: `Instance ${id} lost its storage.`,
    remedy: 'Repair the server, or delete it and apply again.',
    since: new Date().toISOString(),
  });
  const members = Array.from({ length: 2000 }, (_, slot): Resource => {
    const member = { ...common, ref: `server/big-${slot}`, kind: 'Server', name: `big-${slot}`, pool: 'big' } as const;
    if (slot >= 600 && slot < 1600 && slot % 2)
      return { ...member, phase: 'Degraded', problem: problemOf(randomUUID()) };
    if (slot >= 1900) return { ...member, phase: slot >= 1960 ? 'Waiting' : 'Provisioning' };
    return { ...member, phase: 'Ready', ...(slot < 150 ? { lease: 'lease/job' } : slot < 300 && { outdated: true }) };
  });
  const replicas = { wanted: 2000, ready: 1400, building: 60, waiting: 40, degraded: 500, deleting: 0, outdated: 150 };
  const pool = { ...common, ref: 'pool/big', kind: 'Pool', name: 'big', phase: 'Degraded', replicas } as const;
  const lease: Resource = {
    ...({ ref: 'lease/next', kind: 'Lease', name: 'next', cloud: '', phase: 'Waiting' } as const),
    terms: { pools: ['big'], count: 1, machines: [] },
    problem: problemOf(randomUUID()),
  };
  const lines = [{ dimension: 'cores' as const, limit: 8000, used: 7600, reserved: 240 }];
  return {
    namespace: 'default',
    worker: 'answers',
    resources: [{ ...pool, problem: problemOf(randomUUID()) }, lease, ...members],
    quotas: [{ cloud: 'lab', reading: { at: new Date().toISOString(), waiting: 40, lines } }],
  };
}
