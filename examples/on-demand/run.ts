// Runs workflows.ts once, on a worker of its own. With `muster dev --simulate` running and pool.yaml applied:
//
//   npx tsx examples/on-demand/run.ts
//
// The worker must use the same Temporal namespace as Muster's workers. It needs no cloud credentials.
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import type { Activities, runTests } from './workflows.js';

const activities: Activities = {
  // Real work would log in to the machine here. The simulator's machines have addresses, but do not exist.
  runShard: async ({ name, addresses }, shard) => `Shard ${shard} had ${name} at ${addresses[0]?.address}`,
};

const { TEMPORAL_ADDRESS: address = '127.0.0.1:7233', TEMPORAL_NAMESPACE: namespace } = process.env;
const connection = await NativeConnection.connect({ address });
const workflowsPath = fileURLToPath(new URL('./workflows.ts', import.meta.url));
const worker = await Worker.create({ connection, namespace, taskQueue: 'tests', workflowsPath, activities });

const { workflow } = new Client({ connection, namespace });
const results = await worker.runUntil(
  workflow.execute<typeof runTests>('runTests', { workflowId: `tests-${Date.now()}`, taskQueue: 'tests', args: [3] }),
);
console.log(results.join('\n'));
await connection.close();
