import type { Address, Leftover } from '../../model/status.js';
import type { Registration } from '../../model/template.js';
import type { Pin } from '../../protocol/pin.js';
import type { Stamp } from '../../protocol/stamp.js';

export interface RegistryCall extends Registration {
  pin: Pin;
  stamp: Stamp;
  server: { id: string; addresses: Address[] };
  adopt?: boolean;
  /** What `register` gave back, if it got that far in this workflow. */
  receipt?: Record<string, unknown>;
}

export interface Removal {
  /** Ask again after this long. */
  notYetMs?: number;
  leftover?: Leftover;
}

/** The inner face of a registry, which Ironic needs all of. Every call may be repeated. */
export interface RegistryDriver {
  /** Throws what `register` is sure to. `name` is absent for a pool; `serverId` is that of a server being replaced. */
  check(request: {
    pin: Pin;
    options: Registration['options'];
    name?: string;
    serverId?: string;
    adopt?: boolean;
  }): Promise<void>;
  register(call: RegistryCall): Promise<{ nodeUuid?: string; receipt?: Record<string, unknown> }>;
  /** `overdue`: the time to drain is over. */
  deregister(call: RegistryCall & { overdue: boolean }): Promise<Removal>;
  /** For `delete --keep`. */
  abandon(call: RegistryCall): Promise<Leftover | undefined>;
}
