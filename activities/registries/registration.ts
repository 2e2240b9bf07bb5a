import type { ActivityContext } from '../context.js';
import { ironicRegistrar } from '../ironic/registrar.js';
import { Failure } from '../support/failures.js';
import { externalRegistrar } from './external.js';
import type { Registrar } from './registrar.js';
import { webhookRegistrar } from './webhook.js';

export interface RegistrationActivities {
  registerNode: Registrar['register'];
  deregisterNode: Registrar['deregister'];
  abandonRegistration: Registrar['disown'];
}

export function registrarFor(context: ActivityContext, name: string): Registrar {
  if (name === 'ironic') return ironicRegistrar(context);
  if (name === 'webhook') return webhookRegistrar(context);
  const { registries = {} } = context.options;
  const registry = Object.hasOwn(registries, name) ? registries[name] : undefined;
  if (registry) return externalRegistrar(name, registry, () => Promise.resolve());
  return missingRegistrar(name);
}

/** Fails like a registry that is down, so that `drainTimeout` and `delete --keep` get past it too. */
function missingRegistrar(name: string): Registrar {
  const failing = (otherwise: string) => (): Promise<never> => {
    const remedy = `Pass it to startWorker under \`registries\`, on every worker; or ${otherwise}.`;
    const details = { remedy, repeat: 'call', needsPerson: true } as const;
    return Promise.reject(new Failure('RegistrationFailed', `The worker has no registry named ${name}.`, details));
  };
  const register = failing('take it out of the spec');
  return externalRegistrar(name, { register, deregister: failing('wait for policy.drainTimeout') }, register);
}

export function registrationActivities(context: ActivityContext): RegistrationActivities {
  return {
    registerNode: async (call) => registrarFor(context, call.registry).register(call),
    deregisterNode: async (call) => registrarFor(context, call.registry).deregister(call),
    abandonRegistration: async (call) => registrarFor(context, call.registry).disown(call),
  };
}
