import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../common/errors.js';
import { StartupError } from '../../common/startup-error.js';
import { startSimulator, type Simulator, type SimulatorOptions } from '../../simulator/index.js';

/** The simulator, and settings under which a worker sees no real cloud. */
export async function startSimulatedCloud(
  folder: string,
  options: SimulatorOptions,
): Promise<{ simulator: Simulator; env: NodeJS.ProcessEnv }> {
  const simulator = await startSimulator(options).catch((cause: unknown) => {
    throw new StartupError(messageOf(cause), { cause });
  });
  const cloudsFile = join(folder, 'simulated-clouds.yaml');
  await writeFile(cloudsFile, simulator.cloudsYaml());
  return { simulator, env: { ...without('OS_', process.env), OS_CLIENT_CONFIG_FILE: cloudsFile } };
}

/** `env` with our own Temporal in place of the Temporal that `env` or the user's profile names. */
export function onLocalTemporal(env: NodeJS.ProcessEnv, address: string, folder: string): NodeJS.ProcessEnv {
  return {
    ...without('TEMPORAL_', env),
    TEMPORAL_ADDRESS: address,
    TEMPORAL_CONFIG_FILE: join(folder, 'no-profiles.toml'),
  };
}

/** What points another terminal at our own Temporal, whatever its variables or its profile say. */
export function exportLine(address: string): string {
  return `export TEMPORAL_NAMESPACE=default TEMPORAL_ADDRESS=${address}`;
}

function without(prefix: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith(prefix)));
}
