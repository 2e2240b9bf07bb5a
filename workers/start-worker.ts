import { Runtime, Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { buildActivities, ensureAudits } from '../activities/index.js';
import { StartupError } from '../common/startup-error.js';
import { connectToTemporal, type TemporalConnection } from './connection.js';
import { runUntilDrained } from './drain.js';
import { withoutEndedSeries } from './ending-gauge.js';
import { serveEndpoints, type Probes } from './endpoints.js';
import { createLogger } from './logging.js';
import { createMetrics, type Metrics } from './metrics.js';
import { readSettings, type LifecycleWorkerOptions, type WorkerOptions } from './options.js';
import { runPeriodically } from './periodic.js';
import { installRuntime } from './runtime.js';
import { ensureSearchAttributes } from './search-attributes.js';
import { ACTIVITY_SLOTS, workerOptionsPerQueue } from './task-queues.js';

export interface RunningWorker {
  /** Takes no more work and lets the creates in flight finish. Settles as `done` does. */
  stop(): Promise<void>;
  /** Resolves after a stop, and rejects if the worker fails. An outage of Temporal or a cloud is no failure. */
  done: Promise<void>;
}

/** Resolves once the worker is polling. The worker handles no signals: call `stop` from your own handler. */
export function startWorker(options?: LifecycleWorkerOptions): Promise<RunningWorker>;
/** The same, for code that takes the type of its options from this function. */
export function startWorker(options?: WorkerOptions): Promise<RunningWorker>;
export async function startWorker(options: LifecycleWorkerOptions = {}): Promise<RunningWorker> {
  const settings = readSettings(options);
  const rootLog = createLogger(options);
  const temporal = await connectToTemporal(settings, rootLog);
  const { client, address, namespace } = temporal;
  const log = rootLog.child({ namespace });
  const installation = settings.installation ?? temporal.namespaceId;

  const stopping = new AbortController();
  const running: Promise<void>[] = [];
  const closers = [() => temporal.close()];
  const finish = async () => {
    const outcomes = await Promise.allSettled(running);
    for (const close of closers) await close();
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  };

  try {
    // A stamp without an installation reads as no stamp, so every server would be lost as soon as it was made.
    if (!installation) {
      throw new StartupError(`Temporal gives namespace "${namespace}" no id to stamp with. Set MUSTER_INSTALLATION.`);
    }
    await ensureSearchAttributes(client);
    const { metricsUrl } = await installRuntime(rootLog, options.listen !== undefined);
    const connection = await temporal.connectNative();
    // Closing fails while a worker that did not stop in time still uses the connection.
    closers.unshift(() => connection.close().catch(() => undefined));

    const metrics = createMetrics(Runtime.instance().metricMeter);
    const activities = buildActivities({
      client,
      installation,
      env: settings.env,
      secretsDir: settings.secretsDir,
      auditIntervalMs: settings.auditIntervalMs,
      maxHosts: settings.maxHosts,
      maxCreates: settings.maxCreates,
      activitySlots: ACTIVITY_SLOTS,
      registries: options.registries,
      onRequest: metrics.onRequest,
      onQuota: metrics.onQuota,
      onScopesInUse: metrics.onScopesInUse,
      onWarning: (text) => log.warn(text),
    });
    closers.unshift(() => activities.close());

    let state: string | undefined = 'starting';
    const answers = probes(temporal, metrics, metricsUrl, () => state);
    // Before any polling, so that a taken port stops a worker that has no work yet.
    const endpoints = options.listen && (await serveEndpoints(options.listen, answers));
    if (endpoints) closers.unshift(() => endpoints.close());

    for (const queue of workerOptionsPerQueue(activities, settings.maxCreates)) {
      running.push(runUntilDrained(await Worker.create({ ...queue, connection, namespace }), stopping, log));
    }
    const schedule = { client, log, intervalMs: settings.auditIntervalMs, signal: stopping.signal };
    // The audit notices terminated workflows, and this check notices a terminated audit.
    running.push(runPeriodically('check that audits run', () => ensureAudits(client), schedule));
    if (endpoints)
      running.push(runPeriodically('read the quotas for the metrics', () => activities.refreshQuotas(), schedule));
    state = undefined;
    stopping.signal.addEventListener('abort', () => (state = 'stopping'));
    log.info({ address, installation, port: endpoints?.port }, 'Worker started');
  } catch (error) {
    stopping.abort();
    await finish().catch(() => undefined);
    throw error;
  }

  const done = finish().then(() => log.info('Worker stopped'));
  return { done, stop: () => stop(stopping, log, done) };
}

function stop(stopping: AbortController, log: Logger, done: Promise<void>): Promise<void> {
  if (!stopping.signal.aborted) log.info('Worker stopping; creates in flight will finish first');
  stopping.abort();
  return done;
}

function probes(
  temporal: TemporalConnection,
  metrics: Metrics,
  metricsUrl: string | undefined,
  state: () => string | undefined,
): Probes {
  return {
    whyUnready: async () => state() ?? ((await temporal.isReachable()) ? undefined : 'Temporal is unreachable'),
    async metrics() {
      if (!metricsUrl) throw new Error("Temporal's runtime was set up before this worker, and exports its metrics.");
      await metrics.readTemporal(temporal.client, await temporal.isReachable());
      return withoutEndedSeries(await (await fetch(metricsUrl)).text());
    },
  };
}
