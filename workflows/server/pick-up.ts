// Before its first create, a server needs one complete list: it may be following a run that was terminated or lost.
import type { DiscoveryRequest, ServerDiscovery } from '../../activities/index.js';
import { registrationsOf, resourceKindsOf } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Stamp, StampedResource } from '../../protocol/stamp.js';
import { AttemptFailed } from '../lifecycle/failures.js';
import { lookBeforeEnding } from '../lifecycle/first-look.js';
import { foreignOwner } from '../ownership.js';
import { patchedInFormat2 } from '../patches.js';
import { cloudOutranksHistory, sparingNewer } from './newer-server.js';
import { ownerOf, type Attempt, type ServerRun } from './state.js';
import { removeStrays } from './undo.js';

const SUMMARY = 'See what is already there';
const LOOK_AGAIN_MS = 2000;

function requestOf({ spec, state, data }: ServerRun): DiscoveryRequest {
  const [kinds, template] = [resourceKindsOf(spec.server), templateFingerprint(spec.server)];
  return { cloud: spec.cloud, pin: state.pin, name: spec.name, pool: data.member?.pool, kinds, template };
}

export async function pickUp(run: ServerRun): Promise<void> {
  while (!run.data.surveyed) {
    const begunAtMs = Date.now();
    const survey = sparingNewer(run, await run.call(SUMMARY, (steps) => steps.discoverServer(requestOf(run))));
    run.state.pin = survey.pin;
    if (survey.foreign.length > 0 && !run.state.ending) {
      await adopt(run, survey);
      continue;
    }
    const server = bestServer(survey.own);
    if (!server && begunAtMs < survey.quietAtMs) {
      run.step = "Wait for a terminated run's create to show";
      await run.wait(() => false, { untilMs: Date.now() + LOOK_AGAIN_MS, summary: run.step });
      continue;
    }
    // A reset brings back the consent that the workflow was started with, which was for an earlier server.
    if (survey.reset && run.state.consent.replace && cloudOutranksHistory()) run.state.consent.replace = undefined;
    run.data.attempt = server && resume(run, server, survey);
    if (run.state.ending !== 'keep') await removeStrays(run, survey.own);
    if (server) run.note(`Picked up server ${server.id}.`);
    run.data.surveyed = true;
  }
}

export async function pickUpToRemove(run: ServerRun): Promise<void> {
  run.state.pin ??= (await lookBeforeEnding(run, SUMMARY, (steps) => steps.discoverServer(requestOf(run))))?.pin;
  if (run.state.pin) await pickUp(run);
}

/** Servers come oldest first. */
function bestServer(own: readonly StampedResource[]): StampedResource | undefined {
  const servers = own.filter(({ kind, deleting }) => kind === 'server' && !deleting);
  return servers.find(({ status }) => status === 'ACTIVE') ?? servers[0];
}

function resume(run: ServerRun, server: StampedResource, { own, quietAtMs, builtFrom }: ServerDiscovery): Attempt {
  const { attempt: id, template = '' } = server.stamp;
  // An outdated server is registered where its own template said, and not where the present one does.
  const former =
    builtFrom && templateFingerprint(builtFrom) === template && patchedInFormat2('former-template')
      ? builtFrom
      : undefined;
  if (former && run.data.member) run.spec = { ...run.spec, server: former };
  const attempt: Attempt = {
    id,
    template,
    protected: true,
    // The handover is still to do: the earlier run's hold would count beside the server until it was reaped.
    done: ['reserve', 'volume', 'readiness'],
    made: { server: { id: server.id } },
    // The earlier run may have got as far as registering, so the undos are owed from the start.
    registered: registrationsOf(former ?? run.spec.server).map((registration) => ({ ...registration, done: false })),
  };
  for (const { kind, id: partId, stamp } of own) if (stamp.attempt === id) attempt.made[kind] ??= { id: partId };
  if (template !== templateFingerprint(run.spec.server)) attempt.done.push('address');
  else if (run.spec.server.floatingIp && Date.now() < quietAtMs) attempt.made.address ??= { doubtUntilMs: quietAtMs };
  return attempt;
}

async function adopt(run: ServerRun, { own, foreign }: ServerDiscovery): Promise<void> {
  if (!run.state.consent.adopt) throw new AttemptFailed(foreignOwner(foreign));
  const servers = [...own, ...foreign].filter(({ kind }) => kind === 'server');
  if (servers.length > 1) {
    // Adopting both would make one of them a twin, to be deleted.
    const message = `More than one server is stamped ${run.spec.name}: ${servers.map(({ id }) => id).join(', ')}.`;
    throw new AttemptFailed({ reason: 'ForeignOwner', message, remedy: 'Delete all but the one to keep, then retry.' });
  }
  for (const { kind, id, stamp } of foreign) {
    const to: Stamp = { ...stamp, ...ownerOf(run) };
    await run.call(`Adopt the ${kind}`, (steps) => steps.adoptResource({ pin: run.pin, kind, id, owner: stamp, to }));
    run.note(`Adopted ${kind} ${id} from installation ${stamp.installation}.`);
  }
}
