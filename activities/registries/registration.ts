import type { ActivityContext } from '../context.js';
import { ironicRegistrar } from '../ironic/registrar.js';
import { Failure } from '../support/failures.js';
import { externalRegistrar } from './external.js';
import type { Registrar } from './registrar.js';
import { webhookRegistrar } from './webhook.js';

export interface RegistrationActivities {
  register: Registrar['register'];
  deregister: Registrar['deregister'];
  disownRegistration: Registrar['disown'];
}

export function registrarFor(context: ActivityContext, name: string): Registrar {
  if (name === 'ironic') return ironicRegistrar(context);
  if (name === 'webhook') return webhookRegistrar(context);
  const { registries = {} } = context.options;
  const registry = Object.hasOwn(registries, name) ? registries[name] : undefined;
  if (registry) return externalRegistrar(name, registry, () => Promise.resolve());
  throw new Failure('RegistrationFailed', `The worker has no registry named ${name}.`, {
    remedy: 'Pass it to startWorker under `registries`, on every worker; or take it out of the spec.',
    repeat: 'call',
    needsPerson: true,
  });
}

export function registrationActivities(context: ActivityContext): RegistrationActivities {
  return {
    register: async (call) => registrarFor(context, call.registry).register(call),
    deregister: async (call) => registrarFor(context, call.registry).deregister(call),
    disownRegistration: async (call) => registrarFor(context, call.registry).disown(call),
  };
}
