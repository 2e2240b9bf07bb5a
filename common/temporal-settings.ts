// Where Temporal is, read in the same way by clients and workers.
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';

export interface TemporalSettings {
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
}

/** From the TEMPORAL_* variables and Temporal's configuration file. */
export function readTemporalSettings(env: Record<string, string | undefined>, profile?: string): TemporalSettings {
  const options = { profile, overrideEnvVars: env as Record<string, string> };
  let config: ClientConnectConfig;
  try {
    config = loadClientConnectConfig(options);
  } catch (error) {
    // The library trips over a file that has no profile at all, such as an empty one.
    if (!(error instanceof TypeError) || (profile ?? env.TEMPORAL_PROFILE)) throw error;
    config = loadClientConnectConfig({ ...options, disableFile: true });
  }
  const { connectionOptions, namespace } = config;
  return {
    connection: { ...connectionOptions, address: connectionOptions.address || '127.0.0.1:7233' },
    namespace: namespace || 'default',
  };
}
