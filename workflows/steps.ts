import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  proxyActivities,
  proxyLocalActivities,
  TemporalFailure,
  type ActivityInterfaceFor,
} from '@temporalio/workflow';
import type { Activities, CreateActivities } from '../activities/index.js';
import { ACTIVITY_NAMES, type ActivityName } from '../protocol/activities.js';
import { fingerprint } from '../protocol/fingerprint.js';
import { TASK_QUEUES } from '../protocol/workflows.js';

/** The activities, bound to the summary that the Temporal UI shows for the call. */
export type Steps = Pick<ActivityInterfaceFor<Activities>, keyof Activities>;

/** How soon a dead worker is noticed. Much less gives false alarms on a busy machine. */
const HEARTBEAT_TIMEOUT = '10s';
/** Only a backstop: every request has a timeout, and activities that wait return after ten minutes. */
const ACTIVITY_TIMEOUT = '30m';
/** Well inside a workflow task's ten seconds. */
const LOCAL_TIMEOUT = 3000;

/**
 * The first layer of retry. Activities add jitter to it, and give up early when their tries are slow.
 * It is short because a workflow cannot see these retries, and so cannot show them.
 */
const retry = { initialInterval: '500ms', maximumAttempts: 4 } as const;

function bySourceName<Set>(byStoredName: Record<string, unknown>): Set {
  return new Proxy({}, { get: (_target, name: ActivityName) => byStoredName[ACTIVITY_NAMES[name]] }) as Set;
}

export function steps(summary: string): Steps {
  return bySourceName(
    proxyActivities({
      summary,
      retry,
      startToCloseTimeout: ACTIVITY_TIMEOUT,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      cancellationType: ActivityCancellationType.TRY_CANCEL,
    }),
  );
}

/** The same, as plain functions, which is all that regular and local activities have in common. */
export type PlainSteps = { [Name in keyof Activities]: Activities[Name] };

/**
 * For repeatable steps that are nearly always quick. A local activity costs a fraction of a regular one, but holds its
 * workflow task open: queries wait, and on a starved worker the task times out and runs again, which adds to the load.
 * So it gets one short try, and a regular activity takes over from there.
 */
export async function quickly<T>(summary: string, call: (steps: PlainSteps) => Promise<T>): Promise<T> {
  const options = { summary, retry: { maximumAttempts: 1 }, scheduleToCloseTimeout: LOCAL_TIMEOUT };
  try {
    return await call(bySourceName(proxyLocalActivities(options)));
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    return call(steps(summary));
  }
}

/** Never retried, and cancelled only while still queued: once started, a create is waited for. */
export function createSteps(summary: string, queueTimeoutMs: number, cloud: string): CreateActivities {
  return bySourceName(
    proxyActivities({
      summary,
      taskQueue: TASK_QUEUES.creates,
      // The queue serves the clouds in turn. A key may have 64 bytes, and a cloud's name more.
      priority: { fairnessKey: fingerprint(cloud) },
      retry: { maximumAttempts: 1 },
      scheduleToStartTimeout: queueTimeoutMs,
      startToCloseTimeout: ACTIVITY_TIMEOUT,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    }),
  );
}

/** Runs `work`, and cancels it as soon as `unwanted` holds. Its cancellation type decides how it then ends. */
export async function cancelWhen<T>(unwanted: () => boolean, work: () => Promise<T>): Promise<T> {
  const scope = new CancellationScope();
  const result = scope.run(work);
  let settled = false;
  const settle = (): void => void (settled = true);
  result.then(settle, settle);
  await condition(() => settled || unwanted());
  if (!settled) scope.cancel();
  return result;
}
