// Registering a server with one registry, and undoing that. The registry's driver does the work.
import type { Leftover } from '../../../model/status.js';
import type { ActivityContext } from '../../context.js';
import type { DeregisterCall, DeregisterResult, RegisterResult, RegistryCall } from '../../registries/driver.js';
import { registryDriverFor } from '../../registries/drivers.js';

export function registerNode(context: ActivityContext, call: RegistryCall): Promise<RegisterResult> {
  return registryDriverFor(context, call.registry).register(call);
}

export function deregisterNode(context: ActivityContext, call: DeregisterCall): Promise<DeregisterResult> {
  return registryDriverFor(context, call.registry).deregister(call);
}

export function abandonRegistration(context: ActivityContext, call: RegistryCall): Promise<Leftover | undefined> {
  return registryDriverFor(context, call.registry).abandon(call);
}
