import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import type { Logger } from 'pino';
import { describeConnectionError, GRPC, messageOf } from '../common/errors.js';
import { StartupError } from '../common/startup-error.js';
import { openConnection } from '../common/temporal-connection.js';
import { readTemporalSettings, type TemporalSettings } from '../common/temporal-settings.js';
import type { Settings } from './options.js';

export interface TemporalConnection {
  address: string;
  namespace: string;
  namespaceId: string;
  /** For activities, which talk to ledgers and audits. */
  client: Client;
  /** A second connection, for polling. It needs Temporal's runtime, which ends when the last such connection closes. */
  connectNative(): Promise<NativeConnection>;
  isReachable(): Promise<boolean>;
  close(): Promise<void>;
}

const PROBE_TIMEOUT_MS = 3000;
const RETRY_PAUSE_MS = 500;
/** gRPC's own pause between reconnections grows to two minutes, which would lengthen every outage by as much. */
const RECONNECT = { 'grpc.initial_reconnect_backoff_ms': 250, 'grpc.max_reconnect_backoff_ms': 2000 };

export async function connectToTemporal(settings: Settings, log: Logger): Promise<TemporalConnection> {
  const { connection: options, namespace } = readConfig(settings.env);
  const { address, tls, apiKey, metadata } = options;
  const target = { address, tls, apiKey, metadata, channelArgs: RECONNECT };
  // Without the SDK's retries, which would turn every cause, such as a bad certificate, into a missed deadline.
  const probe = Connection.lazy({ ...target, interceptors: [] });
  const describe = () =>
    probe.withDeadline(Date.now() + PROBE_TIMEOUT_MS, () => probe.workflowService.describeNamespace({ namespace }));
  const fail = (cause: unknown): never => {
    throw new StartupError(describeConnectFailure(cause, address, namespace), { cause });
  };

  try {
    const { namespaceInfo } = await retryUntilTimeout(describe, settings.connectTimeoutMs, () =>
      log.info({ address, namespace }, 'Waiting for Temporal'),
    );
    const connection = openConnection(target);
    return {
      address,
      namespace,
      namespaceId: namespaceInfo?.id ?? '',
      client: new Client({ connection, namespace }),
      connectNative: () => NativeConnection.connect(options).catch(fail),
      isReachable: () => describe().then(Boolean, () => false),
      close: () => probe.close().then(() => connection.close()),
    };
  } catch (cause) {
    await probe.close();
    return fail(cause);
  }
}

function readConfig(env: NodeJS.ProcessEnv): TemporalSettings {
  try {
    return readTemporalSettings(env);
  } catch (cause) {
    throw new StartupError(`Temporal's connection settings cannot be read: ${messageOf(cause)}`, { cause });
  }
}

/** Temporal and its namespace are often started at the same moment as the worker. */
async function retryUntilTimeout<T>(call: () => Promise<T>, timeoutMs: number, onFirstFailure: () => void): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (isAccessDenied(error) || Date.now() >= deadline) throw error;
      if (tries === 1) onFirstFailure();
      await sleep(RETRY_PAUSE_MS);
    }
  }
}

export function isAccessDenied(error: unknown): boolean {
  return isGrpcServiceError(error) && [GRPC.permissionDenied, GRPC.unauthenticated].includes(error.code);
}

function describeConnectFailure(error: unknown, address: string, namespace: string): string {
  const detail = isGrpcServiceError(error) ? error.details : messageOf(error);
  if (isAccessDenied(error)) {
    return `Temporal at ${address} refused this worker (${detail}). Check TEMPORAL_API_KEY or the client certificate.`;
  }
  if (isGrpcServiceError(error) && Number(error.code) === GRPC.notFound) {
    return (
      `Temporal at ${address} has no namespace "${namespace}". Set TEMPORAL_NAMESPACE, or create it with ` +
      `"temporal operator namespace create --namespace ${namespace}".`
    );
  }
  return (
    `Cannot reach Temporal at ${address} (${describeConnectionError(detail)}). ` +
    'Check TEMPORAL_ADDRESS and the TEMPORAL_TLS settings, or run "muster dev", which brings its own Temporal.'
  );
}
