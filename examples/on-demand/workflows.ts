// A Temporal workflow of your own that holds machines. run.ts starts it.
import { proxyActivities } from '@temporalio/workflow';
import { withLease, type LeasedMachine } from 'openstack-muster/workflow';

export interface Activities {
  runShard(machine: LeasedMachine, shard: number): Promise<string>;
}

const { runShard } = proxyActivities<Activities>({ startToCloseTimeout: '1h' });

/** The machines are released when the shards are done, when one fails, and when the workflow is cancelled. */
export function runTests(shards: number): Promise<string[]> {
  return withLease({ pool: 'jobs', count: shards }, ({ machines }) =>
    Promise.all(machines.map((machine, shard) => runShard(machine, shard))),
  );
}
