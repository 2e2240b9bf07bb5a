import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { classify, Failure } from '../support/failures.js';
import type { AttemptCall, DeregisterCall, MachineHealth, Progress, RegistryCall, RegistryDriver } from './driver.js';
import { leftoverIn, overdueLeftover } from './leftovers.js';
import type { Health, LeaveInfo, LifecycleRegistry, Machine, NotYet, PlannedMachine } from './registry.js';

const ASK_AGAIN_MS = 2000;
/** A slow registry must not hold up the audit. Machines that it has not answered for by then count as unknown. */
const HEALTH = { patienceMs: 10_000, atOnce: 16 };

/** The driver for a webhook or a custom registry. Neither can keep a server alive past `policy.drainTimeout`. */
export function externalDriver(name: string, registry: LifecycleRegistry): RegistryDriver {
  /** Sorts whatever the registry throws into a failure. */
  async function ask<T>(call: () => Promise<T> | undefined): Promise<T | undefined> {
    try {
      return await call();
    } catch (error) {
      if (error instanceof Failure) throw error;
      const final = error instanceof Error && 'nonRetryable' in error && error.nonRetryable === true;
      const fault = error instanceof Error ? error.message : String(error);
      throw new Failure('RegistrationFailed', `The call to ${name} failed.`, {
        fault,
        repeat: final ? 'attempt' : 'call',
      });
    }
  }

  const register = async (call: RegistryCall): Promise<Progress> =>
    progressOf(await ask(() => registry.register(machineOf(call), call.options, infoOf(call))));

  return {
    check: ({ options }) => ask(() => registry.checkOptions?.(options)),
    prepare:
      registry.prepare &&
      (async (call) => (await ask(() => registry.prepare?.(plannedOf(call), call.options, infoOf(call)))) ?? {}),
    withdraw: (call) => ask(() => registry.withdraw?.(plannedOf(call), call.options, infoOf(call))),
    register,
    health: typeof registry.health === 'function' ? (calls) => askForHealth(registry, calls) : undefined,
    async deregister(call) {
      try {
        const progress = progressOf(
          await ask(() => registry.deregister(machineOf(call), call.options, leaveInfoOf(call))),
        );
        if (progress.notYetMs === undefined || !call.overdue) return progress;
        return { leftover: leftoverIn(name, call, 'It was still draining at policy.drainTimeout.') };
      } catch (error) {
        if (!call.overdue) throw error;
        return { leftover: overdueLeftover(name, call, error) };
      }
    },
    afterDelete:
      registry.afterDelete &&
      ((call) => ask(() => registry.afterDelete?.(machineOf(call), call.options, leaveInfoOf(call)))),
    async abandon(call) {
      // `delete --keep` is the way past a registry that fails, so it gets one try.
      const failure = call.draining ? await register(call).then(() => undefined, classify) : undefined;
      return leftoverIn(
        name,
        call,
        failure && `Its drain could not be called off: ${failure.fault ?? failure.message}`,
      );
    },
  };
}

function askForHealth(registry: LifecycleRegistry, calls: RegistryCall[]): Promise<MachineHealth[]> {
  let isLate = false;
  const deadline = setTimeout(HEALTH.patienceMs, undefined, { ref: false }).then(() => void (isLate = true));
  return pLimit(HEALTH.atOnce).map(calls, async (call) => {
    const ask = async (): Promise<Health | undefined> => registry.health?.(machineOf(call), call.options, infoOf(call));
    return healthOf(isLate ? undefined : await Promise.race([ask().catch(() => undefined), deadline]));
  });
}

function healthOf(answer: Health | undefined): MachineHealth {
  if (answer === 'healthy' || answer === 'unregistered') return { state: answer };
  return typeof answer?.unhealthy === 'string'
    ? { state: 'unhealthy', message: answer.unhealthy }
    : { state: 'unknown' };
}

/** A registry in plain JavaScript may return anything, such as its database's answer. */
function progressOf(answer: void | NotYet): Progress {
  if (answer === 'not-yet') return { notYetMs: ASK_AGAIN_MS };
  return typeof answer?.notYet === 'string' ? { notYetMs: ASK_AGAIN_MS, message: answer.notYet } : {};
}

function plannedOf({ pin, stamp }: AttemptCall): PlannedMachine {
  return { name: stamp.server, pool: stamp.pool, cloud: pin.cloud };
}

function machineOf(call: RegistryCall): Machine {
  const { id: serverId, addresses } = call.server;
  return { ...plannedOf(call), serverId, addresses, idempotencyKey: serverId };
}

function infoOf({ stamp }: AttemptCall): { attempt: string } {
  return { attempt: stamp.attempt };
}

function leaveInfoOf(call: DeregisterCall): LeaveInfo {
  return { ...infoOf(call), reason: call.reason ?? 'deleted' };
}
