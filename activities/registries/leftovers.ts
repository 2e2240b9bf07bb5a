import type { Leftover } from '../../model/status.js';
import { classify } from '../support/failures.js';
import type { RegistryCall } from './driver.js';

/** A registry's entry is listed under its server's id, or under the attempt's if no server was made. */
export function leftoverIn(kind: string, { stamp, server }: RegistryCall, note?: string): Leftover {
  return { kind, id: server.id || stamp.attempt, name: stamp.server, note };
}

export function overdueLeftover(kind: string, call: RegistryCall, error: unknown): Leftover {
  const { fault, message } = classify(error);
  return leftoverIn(kind, call, `It still failed at policy.drainTimeout: ${fault ?? message}`);
}
