import { classify, Failure } from '../support/failures.js';
import type { RegistryDriver, RegistryCall } from './driver.js';
import type { Machine, Registry } from './registry.js';

const ASK_AGAIN_MS = 2000;

function machineOf({ pin, stamp, server }: RegistryCall): Machine {
  const { id: serverId, addresses } = server;
  return { name: stamp.server, pool: stamp.pool, cloud: pin.cloud, serverId, addresses, idempotencyKey: serverId };
}

function failureOf(name: string, error: unknown): Failure {
  if (error instanceof Failure) return error;
  const final = error instanceof Error && 'nonRetryable' in error && error.nonRetryable === true;
  const fault = error instanceof Error ? error.message : String(error);
  return new Failure('RegistrationFailed', `The call to ${name} failed.`, {
    fault,
    repeat: final ? 'attempt' : 'call',
  });
}

/** The driver for a webhook or a custom registry. Neither can keep a server alive past `policy.drainTimeout`. */
export function externalDriver(name: string, registry: Registry, check: RegistryDriver['check']): RegistryDriver {
  const leftover = ({ stamp, server }: RegistryCall, note?: string) => ({
    kind: name,
    id: server.id,
    name: stamp.server,
    note,
  });
  return {
    check,
    async register(call) {
      try {
        await registry.register(machineOf(call), call.options);
        return {};
      } catch (error) {
        throw failureOf(name, error);
      }
    },
    async deregister(call) {
      try {
        if ((await registry.deregister(machineOf(call), call.options)) !== 'not-yet') return {};
        return call.overdue
          ? { leftover: leftover(call, 'It was still draining at policy.drainTimeout.') }
          : { notYetMs: ASK_AGAIN_MS };
      } catch (error) {
        const failure = failureOf(name, error);
        if (!call.overdue) throw failure;
        const { fault, message } = classify(failure);
        return { leftover: leftover(call, `It still failed at policy.drainTimeout: ${fault ?? message}`) };
      }
    },
    abandon: (call) => Promise.resolve(leftover(call)),
  };
}
