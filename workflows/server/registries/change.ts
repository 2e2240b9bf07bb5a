// Adding, changing or removing a registry of a server that stays.
import { BUILT_IN_REGISTRIES } from '../../../model/built-in-registries.js';
import { registrationsOf } from '../../../model/template.js';
import { isSamePlace } from '../../../protocol/in-place.js';
import { ownerOf, stampOf, type Attempt, type RegistrationRecord, type ServerContext } from '../state.js';
import { deregister } from './deregister.js';

/** Leaves each registry whose new options lead elsewhere, but only once those options are known to be good. */
export async function beginRegistryChange(server: ServerContext, attempt: Attempt): Promise<void> {
  const { pin, spec } = server;
  const serverId = attempt.created.server?.id ?? '';
  for (const wanted of registrationsOf(spec.server)) {
    const isFormer = ({ registry }: { registry: string }): boolean => registry === wanted.registry;
    for (const cleanUp of attempt.cleanUps?.filter(isFormer) ?? []) {
      if (isSamePlace(cleanUp, wanted)) cleanUp.options = wanted.options;
    }
    const former = attempt.registrations.find(isFormer);
    if (!former || isSamePlace(former, wanted)) continue;
    const check = { ...wanted, pin, name: spec.name, serverId, adopt: server.intent.consent.adopt };
    await server.call(`Check ${wanted.registry}`, (activities) => activities.checkRegistration(check));
    if (server.data.member && attempt.protected) await awaitTurn(server);
    await leave(server, attempt, former, 'changed');
  }
}

/** Leaves the registries that the spec no longer has, now that those which it has have accepted the server. That ends a change in place. */
export async function finishRegistryChange(server: ServerContext, attempt: Attempt): Promise<void> {
  const wanted = registrationsOf(server.spec.server).map(({ registry }) => registry);
  for (const record of attempt.registrations.filter(({ registry }) => !wanted.includes(registry))) {
    await leave(server, attempt, record, 'unregistered');
  }
  // The stamp must not claim settings that came after their step. The next pass makes that change.
  if (attempt.formerSettings) return;
  if (attempt.needsRestamp) {
    const id = attempt.created.server?.id ?? '';
    const request = {
      pin: server.pin,
      kind: 'server',
      id,
      owner: ownerOf(server),
      to: stampOf(server, attempt),
    } as const;
    await server.call('Stamp it with the new template', (activities) => activities.adoptResource(request));
  }
  // A further change has come meanwhile, and the next pass makes it.
  if (server.interrupted) return;
  server.data.isChangingInPlace = server.data.turn = attempt.needsRestamp = undefined;
}

function awaitTurn(server: ServerContext): Promise<void> {
  server.data.turn ??= 'wanted';
  server.progress.setDoing('Wait for its turn to change registries');
  return server.waitUntil(() => server.data.turn === 'taken');
}

async function leave(
  server: ServerContext,
  attempt: Attempt,
  record: RegistrationRecord,
  reason: 'changed' | 'unregistered',
): Promise<void> {
  await deregister(server, attempt, record, reason);
  attempt.registrations = attempt.registrations.filter((other) => other !== record);
  if (record.registry === BUILT_IN_REGISTRIES.ironic) attempt.nodeUuid = undefined;
}
