// How workflows reach activities. Each takes the summary that the Temporal UI shows for the call.
import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  proxyActivities,
  proxyLocalActivities,
  TemporalFailure,
} from '@temporalio/workflow';
import type { Activities, CreateActivities } from '../../activities/index.js';
import { ACTIVITY_NAMES, type ActivityName } from '../../protocol/activities.js';
import { fingerprint } from '../../protocol/fingerprint.js';
import { TASK_QUEUES } from '../../protocol/workflows.js';

/** How soon a dead worker is noticed. Much less gives false alarms on a busy machine. */
const HEARTBEAT_TIMEOUT = '10s';
/** Only a backstop: every request has a timeout, and activities that wait return after ten minutes. */
const ACTIVITY_TIMEOUT = '30m';
/** Well inside a workflow task's ten seconds. */
const LOCAL_TIMEOUT_MS = 3000;
/** Well inside the time for which a client waits for an update. */
const BRIEF_TIMEOUT_MS = 8000;

/** The first layer of retry; `retryUntilDone` is the second. Activities add jitter, and give up early if tries are slow. */
const FIRST_LAYER_OF_RETRY = { initialInterval: '500ms', maximumAttempts: 4 } as const;

export function activities(summary: string): Activities {
  return bySourceName(
    proxyActivities({
      summary,
      retry: FIRST_LAYER_OF_RETRY,
      startToCloseTimeout: ACTIVITY_TIMEOUT,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      cancellationType: ActivityCancellationType.TRY_CANCEL,
    }),
  );
}

/**
 * For repeatable activities that are nearly always quick. A local activity costs a fraction of a regular one, but holds
 * its workflow task open: queries wait, and on a starved worker the task times out and runs again, which adds to the load.
 * So the local activity gets one short try, and a regular activity takes over from there.
 */
export async function localThenRegular<T>(summary: string, call: (activities: Activities) => Promise<T>): Promise<T> {
  const options = { summary, retry: { maximumAttempts: 1 }, scheduleToCloseTimeout: LOCAL_TIMEOUT_MS };
  try {
    return await call(bySourceName(proxyLocalActivities(options)));
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    return call(activities(summary));
  }
}

/** One short try, for a person who waits for an update's answer. */
export function briefActivities(summary: string): Activities {
  const options = { summary, retry: { maximumAttempts: 1 }, scheduleToCloseTimeout: BRIEF_TIMEOUT_MS };
  return bySourceName(proxyActivities(options));
}

/** The same, where a failure gives undefined. */
export async function tryBriefly<T>(
  summary: string,
  call: (activities: Activities) => Promise<T>,
): Promise<T | undefined> {
  try {
    return await call(briefActivities(summary));
  } catch (error) {
    if (error instanceof TemporalFailure) return undefined;
    throw error;
  }
}

/**
 * For an activity that fails for as long as it has no news, and says when to try again. Temporal's retries are then the
 * poll: they add nothing to the history, and hold no worker slot in between. A cancel waits for the try that is running.
 */
function pollingActivities(summary: string): Activities {
  return bySourceName(
    proxyActivities({
      summary,
      retry: { initialInterval: '2s', backoffCoefficient: 1 },
      startToCloseTimeout: ACTIVITY_TIMEOUT,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    }),
  );
}

/** The activities that create. They are never retried, and a cancel takes effect only while they are still queued. */
export function createActivities(summary: string, queueTimeoutMs: number, cloud: string): CreateActivities {
  return bySourceName(
    proxyActivities({
      summary,
      taskQueue: TASK_QUEUES.creates,
      // The queue serves the clouds in turn. A fairness key may have 64 bytes, and a cloud's name may have more.
      priority: { fairnessKey: fingerprint(cloud) },
      retry: { maximumAttempts: 1 },
      scheduleToStartTimeout: queueTimeoutMs,
      startToCloseTimeout: ACTIVITY_TIMEOUT,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    }),
  );
}

/** Runs `work`, and cancels it as soon as `unwanted` holds. The activity's cancellation type decides how it then ends. */
export async function cancelWhen<T>(unwanted: () => boolean, work: () => Promise<T>): Promise<T> {
  const scope = new CancellationScope();
  const result = scope.run(work);
  let finished = false;
  const markFinished = (): void => void (finished = true);
  result.then(markFinished, markFinished);
  await condition(() => finished || unwanted());
  if (!finished) scope.cancel();
  return result;
}

/** Runs a polling activity until it has news. Gives undefined if it fails, or is cancelled as `unwanted` holds. */
export function pollUnless<T>(
  unwanted: () => boolean,
  summary: string,
  call: (activities: Activities) => Promise<T>,
): Promise<T | undefined> {
  return cancelWhen(unwanted, () => call(pollingActivities(summary))).catch((error: unknown) => {
    if (error instanceof TemporalFailure) return undefined;
    throw error;
  });
}

function bySourceName<Proxied>(byStoredName: Record<string, unknown>): Proxied {
  return new Proxy({}, { get: (_target, name: ActivityName) => byStoredName[ACTIVITY_NAMES[name]] }) as Proxied;
}
