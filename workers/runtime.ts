import { IllegalStateError } from '@temporalio/common';
import { Runtime } from '@temporalio/worker';
import type { Logger } from 'pino';
import { freePort, LOOPBACK } from '../common/ports.js';
import { temporalLogger } from './logging.js';
import { HISTOGRAM_BUCKETS } from './metrics.js';

export interface InstalledRuntime {
  /** Where Temporal's own exporter has the metrics, if it runs. */
  metricsUrl?: string;
}

let installed: Promise<InstalledRuntime> | undefined;
let latestLog: Logger;

/** A process has one Temporal runtime: the first worker decides whether it has metrics, the latest where it logs. */
export function installRuntime(log: Logger, withMetrics: boolean): Promise<InstalledRuntime> {
  latestLog = log;
  return (installed ??= install(withMetrics));
}

async function install(withMetrics: boolean): Promise<InstalledRuntime> {
  const bindAddress = withMetrics ? `${LOOPBACK}:${await freePort()}` : undefined;
  const prometheus = bindAddress && {
    bindAddress,
    countersTotalSuffix: true,
    useSecondsForDurations: true,
    histogramBucketOverrides: HISTOGRAM_BUCKETS,
  };
  try {
    Runtime.install({
      logger: temporalLogger(() => latestLog),
      shutdownSignals: [], // whoever started the worker decides what a signal means
      telemetryOptions: {
        logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} },
        ...(prometheus && { metrics: { prometheus, attachServiceName: false } }),
      },
    });
  } catch (error) {
    if (error instanceof IllegalStateError) return {}; // the embedding program has installed its own runtime
    throw error;
  }
  return { metricsUrl: bindAddress && `http://${bindAddress}/metrics` };
}
