// Before its first create, a server's workflow lists the cloud. A run that was terminated or lost may have left a server
// there, and that server is picked up instead of being built again.
import type { Activities, ServerDiscovery } from '../../activities/index.js';
import { addressLifeOf } from '../../model/parts.js';
import { preparationsOf, registrationsOf, resourceKindsOf } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Registered } from '../../protocol/memo.js';
import type { Stamp, StampedResource } from '../../protocol/stamp.js';
import { discoverBeforeEnding } from '../runtime/discover-before-ending.js';
import { AttemptFailed } from '../runtime/failures.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { newAttempt } from './attempt.js';
import { deleteStrays } from './delete-or-abandon.js';
import { foreignOwnerCause } from './foreign-owner.js';
import { cloudOutranksHistory, withdrawReplace, withoutServersNewerThanDelete } from './newer-server.js';
import { notePartMadeBy } from './parts/newer.js';
import { partsOf, usesParts } from './parts/survey.js';
import { heedsWholeAnswer } from './registries/call.js';
import { addCleanUp } from './registries/clean-up.js';
import { changesInPlace, noteInPlaceChange } from './in-place.js';
import { ownerOf, stampOf, type Attempt, type ServerContext } from './state.js';

const SUMMARY = 'See what is already there';
const LIST_AGAIN_MS = 2000;

export async function discover(server: ServerContext): Promise<void> {
  const { data, intent, progress } = server;
  while (!data.discovered) {
    const listBeganAtMs = Date.now();
    const discovery = withoutServersNewerThanDelete(server, await server.call(SUMMARY, listCloudFor(server)));
    server.setPin(discovery.pin);
    if (discovery.parts) {
      partsOf(server).known = discovery.parts;
      notePartMadeBy(server, Math.max(discovery.partsMadeByMs ?? 0, Math.min(discovery.quietAtMs, Date.now())));
    }
    const [toImport, ownServerId] = [intent.ending ? undefined : server.spec.existing, bestServer(discovery.own)?.id];
    const imported = toImport && toImport !== ownServerId && (await importServer(server, toImport, ownServerId));
    if (imported) discovery.own.push(imported);
    if (discovery.foreign.length > 0 && !intent.ending && !imported) {
      await adopt(server, discovery);
      continue;
    }
    const existing = bestServer(discovery.own);
    if (!existing && listBeganAtMs < discovery.quietAtMs) {
      const summary = "Wait for a terminated run's create to show";
      progress.setDoing(summary);
      await server.waitUntil(() => false, { untilMs: Date.now() + LIST_AGAIN_MS, summary });
      continue;
    }
    // A reset or a restore brings back the consent that the workflow was started with, which was for an earlier server.
    if (discovery.reset && intent.consent.replace && cloudOutranksHistory()) withdrawReplace(server);
    data.attempt = existing && attemptFromExisting(server, existing, discovery);
    delete data.replaceWasWithdrawn;
    if (intent.ending !== 'keep') await deleteStrays(server, discovery.own);
    if (existing) progress.addEvent(`${imported ? 'Imported' : 'Picked up'} server ${existing.id}.`);
    if (existing && data.member?.clears && !intent.ending) {
      // The pool took the slot for empty, so its history is older than the cloud.
      data.member.clears = undefined;
      data.foundNewerAtMs = Date.now();
    }
    data.discovered = true;
  }
}

export async function discoverForRemoval(server: ServerContext): Promise<void> {
  if (!server.knownPin) server.setPin((await discoverBeforeEnding(server, SUMMARY, listCloudFor(server)))?.pin);
  if (server.knownPin) await discover(server);
}

function listCloudFor(server: ServerContext): (activities: Activities) => Promise<ServerDiscovery> {
  return (activities) => {
    const { spec, data, knownPin: pin } = server;
    const [kinds, template] = [resourceKindsOf(spec.server), templateFingerprint(spec.server)];
    return activities.discoverServer({
      cloud: spec.cloud,
      pin,
      name: spec.name,
      pool: data.member?.pool,
      kinds,
      template,
      hasParts: usesParts(spec.server, data) || undefined,
    });
  };
}

/** The oldest ACTIVE server, or else the oldest of all. The list has them oldest first. */
function bestServer(own: readonly StampedResource[]): StampedResource | undefined {
  const servers = own.filter(({ kind, deleting }) => kind === 'server' && !deleting);
  return servers.find(({ status }) => status === 'ACTIVE') ?? servers[0];
}

/** Rebuilds the record of the attempt that made an existing server, so that its remaining steps and its undos can run. */
function attemptFromExisting(server: ServerContext, existing: StampedResource, discovery: ServerDiscovery): Attempt {
  const { own, quietAtMs, builtFrom } = discovery;
  const { attempt: id, template = '' } = existing.stamp;
  // An outdated server is registered where its own template said, and not where the present template says.
  const isKnown = builtFrom && templateFingerprint(builtFrom) === template && patchedInFormat2('former-template');
  const ownTemplate = isKnown ? builtFrom : undefined;
  // A member leaves it to its pool's order whether settings change in place. A withdrawn `--replace` rules that out.
  const consent = server.data.member || server.data.replaceWasWithdrawn ? { replace: true } : server.intent.consent;
  const keepsServer = ownTemplate && changesInPlace(ownTemplate, server.spec.server, consent);
  if (ownTemplate && server.data.member && !keepsServer) server.intent.setSpec({ ...server.spec, server: ownTemplate });
  const attempt: Attempt = {
    id,
    template,
    protected: true,
    imported: existing.stamp.id ? true : undefined,
    // The quota's hand-over is still to do: the earlier run's hold would count beside the server until it expired.
    finishedSteps: ['reserve', 'volume', 'readiness'],
    created: { server: { id: existing.id } },
    foundCreatedAtMs: Date.parse(existing.createdAt ?? '') || undefined,
    // The earlier run may have got as far as registering, so each registration needs its undo from the start.
    registrations: registrationsOf(ownTemplate ?? server.spec.server).map((entry) => ({ ...entry, done: false })),
  };
  for (const each of preparationsOf(ownTemplate ?? server.spec.server))
    addCleanUp(attempt, { ...each, prepared: true });
  takeOverRegistrations(server, attempt, discovery.watched?.attempt === id ? discovery.watched.registered : []);
  if (keepsServer) noteInPlaceChange(server, attempt, ownTemplate);
  for (const resource of own) if (resource.stamp.attempt === id) attempt.created[resource.kind] ??= { id: resource.id };
  // An outdated server gets no floating IP by the present template. For a current server, the earlier run may have asked.
  if (attempt.template !== templateFingerprint(server.spec.server)) attempt.finishedSteps.push('address');
  else if (addressLifeOf(server.spec.server) === 'attempt' && Date.now() < quietAtMs)
    attempt.created.address ??= { lostCreateUntilMs: quietAtMs };
  return attempt;
}

/** What an earlier run had registered. The spec may since have changed or dropped any of it. */
function takeOverRegistrations({ data }: ServerContext, attempt: Attempt, registered: readonly Registered[]): void {
  for (const former of registered.length > 0 && heedsWholeAnswer() ? registered : []) {
    const others = attempt.registrations.filter(({ registry }) => registry !== former.registry);
    attempt.registrations = [...others, { ...former, done: false }];
    data.isChangingInPlace = true;
  }
}

function importServer(server: ServerContext, id: string, ownServerId?: string): Promise<StampedResource | undefined> {
  const { spec, intent, pin } = server;
  const request = { pin, id, owner: ownerOf(server), template: spec.server, adopt: intent.consent.adopt, ownServerId };
  const stamp = stampOf(server, newAttempt(server));
  return server.call('Import the server', (activities) => activities.importServer({ ...request, stamp }));
}

/** With `--adopt`, restamps what another installation made under this name. */
async function adopt(server: ServerContext, { own, foreign }: ServerDiscovery): Promise<void> {
  if (!server.intent.consent.adopt) throw new AttemptFailed(foreignOwnerCause(foreign));
  const servers = [...own, ...foreign].filter(({ kind }) => kind === 'server');
  if (servers.length > 1) {
    // Adopting both servers would make one of them a twin, to be deleted.
    const message = `More than one server is stamped ${server.spec.name}: ${servers.map(({ id }) => id).join(', ')}.`;
    throw new AttemptFailed({ reason: 'ForeignOwner', message, remedy: 'Delete all but the one to keep, then retry.' });
  }
  for (const { kind, id, stamp } of foreign) {
    const to: Stamp = { ...stamp, ...ownerOf(server) };
    await server.call(`Adopt the ${kind}`, (activities) =>
      activities.adoptResource({ pin: server.pin, kind, id, owner: stamp, to }),
    );
    server.progress.addEvent(`Adopted ${kind} ${id} from installation ${stamp.installation}.`);
  }
}
