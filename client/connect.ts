import { Client, type ConnectionOptions } from '@temporalio/client';
import { messageOf } from '../common/errors.js';
import { openConnection } from '../common/temporal-connection.js';
import { readTemporalSettings } from '../common/temporal-settings.js';
import { MusterError } from './errors.js';

/** Each option overrides what the TEMPORAL_* variables and Temporal's configuration file say. */
export interface ConnectOptions extends Pick<ConnectionOptions, 'address' | 'apiKey' | 'tls'> {
  namespace?: string;
  /** A profile in Temporal's configuration file. */
  profile?: string;
}

/** A client that connects at its first call. */
export function createClient(options: ConnectOptions): Client {
  try {
    const { connection: configured, namespace } = readTemporalSettings(process.env, options.profile);
    const target = {
      address: options.address ?? configured.address,
      apiKey: options.apiKey ?? configured.apiKey,
      tls: options.tls ?? configured.tls,
      metadata: configured.metadata,
      // A wait should notice soon that Temporal is back.
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
    };
    // The default of ten tries would take half a minute to say that nothing listens, and then not say why.
    const connection = openConnection(target, { maxAttempts: 4 });
    return new Client({ connection, namespace: options.namespace ?? namespace });
  } catch (cause) {
    const message = `The settings for Temporal cannot be used: ${messageOf(cause)}`;
    const nextStep = "Check the TEMPORAL_* variables and Temporal's configuration file.";
    throw new MusterError('InvalidArgument', message, nextStep, {}, { cause });
  }
}
