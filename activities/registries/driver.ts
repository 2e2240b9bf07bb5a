import type { Address, Leftover } from '../../model/status.js';
import type { LeaveReason, Registration } from '../../model/template.js';
import type { Pin } from '../../protocol/pin.js';
import type { Stamp } from '../../protocol/stamp.js';

/** A call about an attempt, whose server may not exist. */
export interface AttemptCall extends Registration {
  pin: Pin;
  stamp: Stamp;
}

export interface PrepareCall extends AttemptCall {
  /** The longest that the attempt can take from here. */
  validForMs: number;
}

export interface RegistryCall extends AttemptCall {
  server: { id: string; addresses: Address[] };
  adopt?: boolean;
  /** The last receipt that `register` gave in this workflow. It may be for options that have since changed. */
  receipt?: Record<string, unknown>;
}

export interface DeregisterCall extends RegistryCall {
  /** `policy.drainTimeout` has passed. */
  overdue: boolean;
  /** It has passed, and is written in the spec. So the operator has agreed to cut the drain short. */
  forced?: boolean;
  /** It has passed, and every call has failed for that long too. */
  silent?: boolean;
  /** Absent from workflows of the first release. */
  reason?: LeaveReason;
}

export interface RegistryCheck extends Pick<RegistryCall, 'pin' | 'options' | 'adopt'> {
  /** The server's name. Absent for a pool. */
  name?: string;
  /** The id of the server that is being replaced. */
  serverId?: string;
}

export interface Progress {
  /** The registry is not done: call again after this long. */
  notYetMs?: number;
  /** A sentence on what is awaited, or on how a drain has ended. A change of it goes into the history. */
  message?: string;
  /** What is awaited may never come by itself, so the message shows as a problem with this remedy. */
  remedy?: string;
}

export interface RegisterResult extends Progress {
  nodeUuid?: string;
  /** Stored by the workflow, also with "not yet", and passed to later calls. */
  receipt?: Record<string, unknown>;
}

export interface DeregisterResult extends Progress {
  leftover?: Leftover;
}

export type MachineHealth =
  | { state: 'healthy' }
  /** A pool replaces the machine if this lasts. */
  | { state: 'unhealthy'; message: string }
  /** The registry has lost the machine, and `register` would mend that. */
  | { state: 'unregistered' }
  /** The registry could not tell. */
  | { state: 'unknown' };

/** A registry as the activities use it. The public `Registry` is too narrow for those built in. Every call may be repeated. */
export interface RegistryDriver {
  /** Called before a server is created. Throws whatever `register` would be sure to throw. */
  check(request: RegistryCheck): Promise<void>;
  /** Gives the values for the user data, by key. It runs inside the create, so the values never enter a history. */
  prepare?: (call: PrepareCall) => Promise<Record<string, string>>;
  /** Undoes `prepare`, which may never have run. */
  withdraw?(call: AttemptCall): Promise<void>;
  /** Also called when the options or the addresses have changed, and to call off a drain. */
  register(call: RegistryCall): Promise<RegisterResult>;
  /** One answer for each call, in order. The calls all have the same options. */
  health?(calls: RegistryCall[]): Promise<MachineHealth[]>;
  deregister(call: DeregisterCall): Promise<DeregisterResult>;
  /** Called once the cloud no longer has the server. */
  afterDelete?(call: DeregisterCall): Promise<void>;
  /** For `delete --keep`: gives up ownership, and leaves the server registered. With `draining`, it calls off a drain. */
  abandon(call: RegistryCall & { draining?: boolean }): Promise<Leftover | undefined>;
}
