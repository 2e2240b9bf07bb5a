import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type ConnectionOptions,
} from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, MusterError } from './errors.js';

/** Each overrides what the TEMPORAL_* variables and Temporal's configuration file say. */
export interface ConnectOptions extends Pick<ConnectionOptions, 'address' | 'apiKey' | 'tls'> {
  namespace?: string;
  /** A profile in Temporal's configuration file. */
  profile?: string;
}

/** A client that connects at its first call. */
export function createClient(options: ConnectOptions): Client {
  try {
    const { connectionOptions, namespace } = readSettings(options.profile);
    const configured = connectionOptions as ConnectionOptions;
    const connection = Connection.lazy({
      address: options.address ?? (configured.address || '127.0.0.1:7233'),
      apiKey: options.apiKey ?? configured.apiKey,
      tls: options.tls ?? configured.tls,
      metadata: configured.metadata,
      // The default of ten tries would take half a minute to say that nothing listens, and then not say why.
      interceptors: [makeGrpcRetryInterceptor(defaultGrpcRetryOptions({ maxAttempts: 4 }))],
      // A wait should notice soon that Temporal is back.
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
    });
    return new Client({ connection, namespace: options.namespace ?? (namespace || 'default') });
  } catch (cause) {
    const message = `The settings for Temporal cannot be used: ${messageOf(cause)}`;
    const nextStep = "Check the TEMPORAL_* variables and Temporal's configuration file.";
    throw new MusterError('InvalidArgument', message, nextStep, {}, { cause });
  }
}

function readSettings(profile?: string): ClientConnectConfig {
  try {
    return loadClientConnectConfig({ profile });
  } catch (error) {
    // The library trips over a file that has no profile at all, such as an empty one.
    if (!(error instanceof TypeError) || (profile ?? process.env.TEMPORAL_PROFILE)) throw error;
    return loadClientConnectConfig({ disableFile: true });
  }
}
