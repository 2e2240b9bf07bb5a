// A floating IP that is stable or named. It is bound to each server of the name in turn.
import { addressLifeOf, type PartKind } from '../../../model/parts.js';
import { AttemptFailed } from '../../runtime/failures.js';
import { ownerOf, type Attempt, type ServerContext } from '../state.js';
import { createPart, resolveLostPart } from './create.js';
import { addressPartOf, partsOf, surveyParts } from './survey.js';

export function hasAddressPart({ spec }: ServerContext): boolean {
  const life = addressLifeOf(spec.server);
  return life === 'stable' || life === 'named';
}

/** For a server that runs already: makes a new stable address if the name has none any more. */
export async function findOrCreateAddress(server: ServerContext, attempt: Attempt): Promise<void> {
  for (;;) {
    await resolveLostPart(server);
    const { missing } = await surveyParts(server, { template: server.spec.server });
    const entry = missing.find(({ kind }) => kind === 'address');
    if (!entry) return;
    await createPart(server, attempt, entry);
  }
}

export async function bindAddress(server: ServerContext, attempt: Attempt): Promise<void> {
  const part = addressPartOf(server.data);
  if (!part) {
    const remedy = 'Allocate that address again, or change server.floatingIp and apply with --replace.';
    throw new AttemptFailed({
      reason: 'PartNotFound',
      message: "The project no longer has the server's floating IP.",
      remedy,
    });
  }
  const serverId = attempt.created.server?.id ?? '';
  const request = { pin: server.pin, owner: ownerOf(server), template: server.spec.server, part, serverId };
  await server.call('Attach the floating IP', (activities) => activities.bindAddress(request));
  // Otherwise the next look at the server finds the address, and tells the registries if it is new.
  if (!attempt.lostAddress) showFloatingIp(attempt, part.name);
}

/** A port that outlives the server would keep its floating IP, although the next template may want either elsewhere. */
export async function unbindAddresses(server: ServerContext, attempt: Attempt): Promise<void> {
  const { known, matched = [] } = partsOf(server);
  // What is the user's own stays as it is when the name goes.
  const parts = [...known, ...(server.intent.ending ? [] : matched.filter(({ named }) => named))];
  const idsOf = (kind: PartKind): string[] => parts.filter((part) => part.kind === kind).map(({ id }) => id);
  const [addressIds, portIds] = [idsOf('address'), idsOf('port')];
  if (addressIds.length === 0 || portIds.length === 0) return;
  const request = {
    pin: server.pin,
    owner: ownerOf(server),
    serverId: attempt.created.server?.id ?? '',
    addressIds,
    portIds,
  };
  await server.call('Detach the floating IP', (activities) => activities.unbindAddresses(request));
}

/** Nova shows a floating IP only once Neutron has told it, which may take a while. */
export function showFloatingIp(attempt: Attempt, address: string): void {
  const fixed = (attempt.addresses ?? []).filter((other) => other.address !== address);
  attempt.addresses = [...fixed, { network: fixed[0]?.network ?? '', address, version: 4, type: 'floating' }];
}
