import type { ActivityContext } from '../context.js';
import { ironicDriver } from './ironic.js';
import { Failure } from '../support/failures.js';
import { externalDriver } from './external.js';
import type { RegistryDriver } from './driver.js';
import { webhookRegistrar } from './webhook.js';

export interface RegistrationActivities {
  registerNode: RegistryDriver['register'];
  deregisterNode: RegistryDriver['deregister'];
  abandonRegistration: RegistryDriver['abandon'];
}

export function registryDriverFor(context: ActivityContext, name: string): RegistryDriver {
  if (name === 'ironic') return ironicDriver(context);
  if (name === 'webhook') return webhookRegistrar(context);
  const { registries = {} } = context.options;
  const registry = Object.hasOwn(registries, name) ? registries[name] : undefined;
  if (registry) return externalDriver(name, registry, () => Promise.resolve());
  return missingDriver(name);
}

/** Fails like a registry that is down, so that `drainTimeout` and `delete --keep` get past it too. */
function missingDriver(name: string): RegistryDriver {
  const failing = (otherwise: string) => (): Promise<never> => {
    const remedy = `Pass it to startWorker under \`registries\`, on every worker; or ${otherwise}.`;
    const details = { remedy, repeat: 'call', needsPerson: true } as const;
    return Promise.reject(new Failure('RegistrationFailed', `The worker has no registry named ${name}.`, details));
  };
  const register = failing('take it out of the spec');
  return externalDriver(name, { register, deregister: failing('wait for policy.drainTimeout') }, register);
}

export function registrationActivities(context: ActivityContext): RegistrationActivities {
  return {
    registerNode: async (call) => registryDriverFor(context, call.registry).register(call),
    deregisterNode: async (call) => registryDriverFor(context, call.registry).deregister(call),
    abandonRegistration: async (call) => registryDriverFor(context, call.registry).abandon(call),
  };
}
