import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { WorkerOptions as TemporalWorkerOptions, WorkerTuner } from '@temporalio/worker';
import { StartupError } from '../common/startup-error.js';
import { TASK_QUEUES } from '../protocol/workflows.js';
import { CreateSlotSupplier } from './create-slots.js';
import { WorkflowSlotSupplier } from './workflow-slots.js';

export const BUNDLE_PATH = fileURLToPath(new URL('./workflow-bundle.cjs', import.meta.url));

/** A polling activity takes a worker slot, and costs little else. One cloud or registry gets at most half the slots. */
export const ACTIVITY_SLOTS = 4000;
/**
 * The most that `WorkflowSlotSupplier` widens to. With many more worker slots, a busy worker finishes all tasks
 * too late. With far fewer, the ledger's batches get small, as a task keeps its worker slot while it waits for a batch.
 */
const WORKFLOW_TASK_SLOTS = 30;
const CACHED_CONTROLLERS = 200;
/** About 0.25 MB each. A workflow that falls out of the cache is replayed when it next has something to do. */
const CACHED_MACHINES = 500;
/** Longer than a create's own time-out, so that a drain ends with the answer to each create. */
const CREATE_GRACE_MS = 150_000;
/** All other activities can be repeated, so they are cancelled and left to another worker. */
const GRACE_MS = 2000;

/**
 * The SDK cuts workflow code off after 5 s of wall time, also when the whole process has only stood still, and Node.js
 * does not survive that. An hour cuts off only an endless loop. The option is missing from the SDK's public type.
 */
const WORKFLOW_CODE_TIMEOUT = { isolateExecutionTimeout: '1h' };

const COMMON = {
  // A third of the heartbeat time-out, so that a busy worker is not taken for a dead one.
  maxHeartbeatThrottleInterval: '3s',
  defaultHeartbeatThrottleInterval: '3s',
} as const;

const FEW = { type: 'fixed-size', numSlots: 2 } as const;
/** A tuner must name every kind of worker slot, also those that its queue has no use for. */
const UNUSED_SLOTS = { workflowTaskSlotSupplier: FEW, localActivityTaskSlotSupplier: FEW, nexusTaskSlotSupplier: FEW };

function workflowTuner(): WorkerTuner {
  const forActivities = { type: 'fixed-size', numSlots: ACTIVITY_SLOTS } as const;
  return {
    ...UNUSED_SLOTS,
    workflowTaskSlotSupplier: new WorkflowSlotSupplier(WORKFLOW_TASK_SLOTS),
    activityTaskSlotSupplier: forActivities,
    localActivityTaskSlotSupplier: forActivities,
  };
}

/** The three Temporal workers of one process. */
export function workerOptionsPerQueue(
  activities: { regular: object; creates: object },
  maxCreates: number,
): TemporalWorkerOptions[] {
  if (!existsSync(BUNDLE_PATH)) throw new StartupError(`${BUNDLE_PATH} is missing. Run "npm run build".`);
  const withWorkflows = {
    ...COMMON,
    ...WORKFLOW_CODE_TIMEOUT,
    workflowBundle: { codePath: BUNDLE_PATH },
    activities: activities.regular,
    // How long a dead worker's workflows wait for it before another takes them.
    stickyQueueScheduleToStartTimeout: '3s',
    shutdownGraceTime: GRACE_MS,
  } as const;

  return [
    { ...withWorkflows, taskQueue: TASK_QUEUES.machines, tuner: workflowTuner(), maxCachedWorkflows: CACHED_MACHINES },
    {
      ...withWorkflows,
      taskQueue: TASK_QUEUES.control,
      tuner: workflowTuner(),
      maxCachedWorkflows: CACHED_CONTROLLERS,
    },
    {
      ...COMMON,
      taskQueue: TASK_QUEUES.creates,
      activities: activities.creates,
      tuner: { ...UNUSED_SLOTS, activityTaskSlotSupplier: new CreateSlotSupplier(maxCreates) },
      shutdownGraceTime: CREATE_GRACE_MS,
    },
  ];
}
