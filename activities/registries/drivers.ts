// Finds the driver for each entry under a template's `register`.
import type { BuiltInRegistryName } from '../../model/built-in-registries.js';
import type { SecretRef } from '../../model/spec.js';
import type { Registration } from '../../model/template.js';
import type { ActivityContext } from '../context.js';
import { Failure } from '../support/failures.js';
import type { RegistryDriver } from './driver.js';
import { externalDriver } from './external.js';
import { ironicDriver } from './ironic.js';
import { kubernetesDriver } from './kubernetes/driver.js';
import { octaviaDriver } from './octavia/driver.js';
import { webhookDriver } from './webhook.js';

interface BuiltInRegistry {
  driver(context: ActivityContext): RegistryDriver;
  /** Names the service that is called. Calls with the same description have one share of the worker slots. */
  describe(options: Registration['options'], serverCloud: string | undefined): string;
}

/** By the names under which they are stored. */
const BUILT_IN = new Map(
  Object.entries<BuiltInRegistry>({
    ironic: {
      driver: ironicDriver,
      describe: ({ cloud }, serverCloud) => `the Ironic of cloud ${typeof cloud === 'string' ? cloud : serverCloud}`,
    },
    Kubernetes: {
      driver: kubernetesDriver,
      describe: ({ kubeconfig }) => `the Kubernetes of secret ${(kubeconfig as SecretRef).secret}`,
    },
    webhook: {
      driver: webhookDriver,
      describe: ({ url }) => `the webhook at ${URL.parse(String(url))?.host}`,
    },
    Octavia: {
      driver: octaviaDriver,
      describe: (_options, serverCloud) => `the Octavia of cloud ${serverCloud}`,
    },
  } satisfies Record<BuiltInRegistryName, BuiltInRegistry>),
);

/** A built-in driver, or else the driver of the custom registry that was passed to `startWorker` under this name. */
export function registryDriverFor(context: ActivityContext, name: string): RegistryDriver {
  const builtIn = BUILT_IN.get(name);
  if (builtIn) return builtIn.driver(context);
  const { registries = {} } = context.options;
  const custom = Object.hasOwn(registries, name) ? registries[name] : undefined;
  return custom ? externalDriver(name, custom) : missingDriver(name);
}

export function describeRegistry(
  name: string,
  options: Registration['options'],
  serverCloud: string | undefined,
): string {
  return BUILT_IN.get(name)?.describe(options, serverCloud) ?? `registry ${name}`;
}

/**
 * For a name that the worker does not know. Fails like a registry that is down, so that `drainTimeout` and `delete
 * --keep` get past it.
 */
function missingDriver(name: string): RegistryDriver {
  const failing = (otherwise: string) => (): Promise<never> => {
    const remedy = `Pass it to startWorker under \`registries\`, on every worker; or ${otherwise}.`;
    const details = { remedy, repeat: 'call', needsPerson: true } as const;
    return Promise.reject(new Failure('RegistrationFailed', `The worker has no registry named ${name}.`, details));
  };
  const register = failing('take it out of the spec');
  const deregister = failing('wait for policy.drainTimeout');
  const registry = { checkOptions: register, prepare: register, register, health: register };
  return externalDriver(name, { ...registry, deregister, withdraw: deregister });
}
