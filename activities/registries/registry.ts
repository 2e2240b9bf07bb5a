import type { Address } from '../../model/status.js';

/** A server, as a registry is told of it. */
export interface Machine {
  name: string;
  pool?: string;
  cloud: string;
  serverId: string;
  addresses: Address[];
  /** The same for every call about this server, and for no other server. */
  idempotencyKey: string;
}

/**
 * Somewhere to register servers, named in a spec under `register.custom`, whose entry there is `options`.
 * Either call may be made twice, and `deregister` without a `register` before it. A call that throws is made again,
 * and nothing is undone; but if `register` throws an error with `nonRetryable: true`, the attempt fails.
 */
export interface Registry {
  register(machine: Machine, options: Record<string, unknown>): Promise<void>;
  /** Return `'not-yet'` to be asked again, up to `policy.drainTimeout`. */
  deregister(machine: Machine, options: Record<string, unknown>): Promise<void | 'not-yet'>;
}
