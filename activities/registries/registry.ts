import type { Address } from '../../model/status.js';
import type { LeaveReason } from '../../model/template.js';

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

/** A server that is about to be created, or that was. */
export type PlannedMachine = Pick<Machine, 'name' | 'pool' | 'cloud'>;

export type RegistryOptions = Record<string, unknown>;

export interface AttemptInfo {
  /** The same from `prepare` to `afterDelete`, and for no other attempt. */
  attempt: string;
}

export interface LeaveInfo extends AttemptInfo {
  reason: LeaveReason;
}

/** Asks for the same call again. The text says what is awaited, and shows in the status. */
export type NotYet = 'not-yet' | { notYet: string };

/** With `unregistered`, the machine is registered again. A pool replaces one that stays `unhealthy`. */
export type Health = 'healthy' | 'unregistered' | { unhealthy: string };

/** A `Registry` with a say in the whole life of a machine. Its rules on repeats and errors hold for every call. */
export interface LifecycleRegistry {
  /** Called by `muster plan`, and before any server is made. Throw if the options cannot work. */
  checkOptions?(options: RegistryOptions): Promise<void>;
  /** Gives the values for `${muster.NAME.KEY}` in the user data, if that has any. They never enter a history. */
  prepare?(machine: PlannedMachine, options: RegistryOptions, info: AttemptInfo): Promise<Record<string, string>>;
  /** "Not yet" is asked again, up to `policy.registerTimeout`. It is also called to call off a drain. */
  register(machine: Machine, options: RegistryOptions, info: AttemptInfo): Promise<void | NotYet>;
  /** Called in every audit. If it throws, the machine's health counts as unknown. */
  health?(machine: Machine, options: RegistryOptions, info: AttemptInfo): Promise<Health>;
  /** "Not yet" is asked again, up to `policy.drainTimeout`. */
  deregister(machine: Machine, options: RegistryOptions, info: LeaveInfo): Promise<void | NotYet>;
  /** Undoes `prepare`, which may not have run, once the attempt's server is gone or was never made. */
  withdraw?(machine: PlannedMachine, options: RegistryOptions, info: AttemptInfo): Promise<void>;
  /** Called once the cloud no longer has the server. */
  afterDelete?(machine: Machine, options: RegistryOptions, info: LeaveInfo): Promise<void>;
}
