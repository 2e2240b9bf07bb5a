import type { Address, Leftover } from '../../model/status.js';
import type { Registration } from '../../model/template.js';
import type { Pin } from '../../protocol/pin.js';
import type { Stamp } from '../../protocol/stamp.js';

export interface RegistryCall extends Registration {
  pin: Pin;
  stamp: Stamp;
  server: { id: string; addresses: Address[] };
  adopt?: boolean;
  /** What `register` returned as its receipt, if it got that far in this workflow. */
  receipt?: Record<string, unknown>;
}

export interface DeregisterCall extends RegistryCall {
  /** `policy.drainTimeout` has passed. */
  overdue: boolean;
}

export interface RegistryCheck extends Pick<RegistryCall, 'pin' | 'options' | 'adopt'> {
  /** The server's name. Absent for a pool. */
  name?: string;
  /** The id of the server that is being replaced. */
  serverId?: string;
}

export interface RegisterResult {
  nodeUuid?: string;
  /** Stored by the workflow, and passed to later calls. */
  receipt?: Record<string, unknown>;
}

export interface DeregisterResult {
  /** The node is still draining: call again after this long. */
  notYetMs?: number;
  leftover?: Leftover;
}

/** A registry as the activities use it. The public `Registry` is too narrow for Ironic. Every call may be repeated. */
export interface RegistryDriver {
  /** Called before a server is created. Throws whatever `register` would be sure to throw. */
  check(request: RegistryCheck): Promise<void>;
  register(call: RegistryCall): Promise<RegisterResult>;
  deregister(call: DeregisterCall): Promise<DeregisterResult>;
  /** For `delete --keep`: gives up ownership, and leaves the server registered. */
  abandon(call: RegistryCall): Promise<Leftover | undefined>;
}
