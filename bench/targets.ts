// Muster's own costs, on the simulator, with default settings: `npm run bench:targets -- [NAME...]`.
import { inspect } from 'node:util';
import { closeFixtures } from '../test/support/muster-hooks.js';
import { firstCreate, get } from './targets/commands.js';
import { failover } from './targets/failover.js';
import { fleet } from './targets/fleet.js';
import { leaseLatency, leaseQueue } from './targets/leases.js';
import { oneServer } from './targets/one-server.js';
import { restart } from './targets/restart.js';
import { largePool, scale } from './targets/scale.js';

const MEASUREMENTS: Record<string, () => Promise<object>> = {
  'one-server': oneServer,
  'first-create': firstCreate,
  get,
  scale,
  'large-pool': largePool,
  failover,
  restart,
  fleet,
  'lease-latency': leaseLatency,
  'lease-queue': leaseQueue,
};

const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : Object.keys(MEASUREMENTS)) {
  const measure = MEASUREMENTS[name];
  if (!measure) throw new Error(`Choose from ${Object.keys(MEASUREMENTS).join(', ')}.`);
  try {
    console.log(name, inspect(await measure(), { depth: null }));
  } finally {
    await closeFixtures();
  }
}
