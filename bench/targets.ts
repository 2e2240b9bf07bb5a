// Muster's own costs, on the simulator, with default settings: `npm run bench:targets -- [NAME...]`.
import { closeFixtures } from '../test/support/muster-hooks.js';
import { failover } from './targets/failover.js';
import { fleet } from './targets/fleet.js';
import { leaseLatency, leaseQueue } from './targets/leases.js';
import { oneServer } from './targets/one-server.js';
import { scale } from './targets/scale.js';

const MEASUREMENTS: Record<string, () => Promise<object>> = {
  'one-server': oneServer,
  scale,
  failover,
  fleet,
  'lease-latency': leaseLatency,
  'lease-queue': leaseQueue,
};

const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : Object.keys(MEASUREMENTS)) {
  const measure = MEASUREMENTS[name];
  if (!measure) throw new Error(`Choose from ${Object.keys(MEASUREMENTS).join(', ')}.`);
  try {
    console.log(name, await measure());
  } finally {
    await closeFixtures();
  }
}
