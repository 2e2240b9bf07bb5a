import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { WorkerOptions as TemporalWorkerOptions } from '@temporalio/worker';
import { TASK_QUEUES } from '../model/messages.js';
import { StartupError } from './startup-error.js';

export const BUNDLE_PATH = fileURLToPath(new URL('./workflow-bundle.cjs', import.meta.url));

/** A waiting poll holds a slot, and costs little else. */
const ACTIVITY_SLOTS = 2000;
/**
 * A task's ten seconds start when it is taken. With many more at once, a busy worker finishes them all too late and they
 * all run again. With far fewer, the ledger's batches get small, as a task keeps its slot while it waits for one.
 */
const WORKFLOW_TASK_SLOTS = 30;
const CACHED_CONTROLLERS = 200;
/** About 0.25 MB each. One that falls out is replayed when it next has something to do. */
const CACHED_MACHINES = 500;
/** Longer than a create's own time-out, so that a drain ends with the answer to each. */
const CREATE_GRACE_MS = 150_000;
/** All other activities can be repeated, so they are cancelled and left to another worker. */
const GRACE_MS = 2000;

const COMMON = {
  // A third of the heartbeat time-out, so that a busy worker is not taken for a dead one.
  maxHeartbeatThrottleInterval: '3s',
  defaultHeartbeatThrottleInterval: '3s',
} as const;

/** The three Temporal workers of one process. */
export function taskQueues(
  steps: { activities: object; createActivities: object },
  maxCreates: number,
): TemporalWorkerOptions[] {
  if (!existsSync(BUNDLE_PATH)) throw new StartupError(`${BUNDLE_PATH} is missing. Run "npm run build".`);
  const withWorkflows = {
    ...COMMON,
    workflowBundle: { codePath: BUNDLE_PATH },
    activities: steps.activities,
    maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS,
    maxConcurrentLocalActivityExecutions: ACTIVITY_SLOTS,
    maxConcurrentWorkflowTaskExecutions: WORKFLOW_TASK_SLOTS,
    // How long a dead worker's workflows wait for it before another takes them.
    stickyQueueScheduleToStartTimeout: '3s',
    shutdownGraceTime: GRACE_MS,
  } as const;

  return [
    { ...withWorkflows, taskQueue: TASK_QUEUES.machines, maxCachedWorkflows: CACHED_MACHINES },
    { ...withWorkflows, taskQueue: TASK_QUEUES.control, maxCachedWorkflows: CACHED_CONTROLLERS },
    {
      ...COMMON,
      taskQueue: TASK_QUEUES.creates,
      activities: steps.createActivities,
      maxConcurrentActivityTaskExecutions: maxCreates,
      shutdownGraceTime: CREATE_GRACE_MS,
    },
  ];
}
