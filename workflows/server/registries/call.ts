import type { RegistryCall } from '../../../activities/index.js';
import type { Registered } from '../../../protocol/memo.js';
import { stampOf, type Attempt, type ServerContext } from '../state.js';

export function registryCallOf(server: ServerContext, attempt: Attempt, registered: Registered): RegistryCall {
  const { registry, options, receipt } = registered;
  return {
    registry,
    options,
    receipt,
    pin: server.pin,
    stamp: stampOf(server, attempt),
    server: { id: attempt.created.server?.id ?? attempt.deletedServerId ?? '', addresses: attempt.addresses ?? [] },
    adopt: server.intent.consent.adopt,
  };
}
