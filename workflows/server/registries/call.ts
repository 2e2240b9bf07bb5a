import type { RegistryCall } from '../../../activities/index.js';
import type { Registered } from '../../../protocol/memo.js';
import { patchedInFormat2 } from '../../runtime/patches.js';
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

/** A worker of the first release ignores the newer keys of an activity's answer, and a replay of that worker's history must too. */
export function heedsWholeAnswer(): true | undefined {
  return patchedInFormat2('registry-answers') || undefined;
}
