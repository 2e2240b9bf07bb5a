// Opens a server's state, and sets up how it answers people, the audit and its pool.
import { setHandler } from '@temporalio/workflow';
import { differsOnlyInFleetKeys } from '../../model/diff.js';
import type { ServerSpec } from '../../model/spec.js';
import { nudgeSignal, type Nudge } from '../../protocol/audit.js';
import { describeKeysToReplace } from '../../protocol/effects.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { differsInRegistries } from '../../protocol/in-place.js';
import { mayBuild, type Membership } from '../../protocol/membership.js';
import { assign } from '../runtime/assign.js';
import { requireObject } from '../runtime/check-spec.js';
import { Controls, type ControlHooks } from '../runtime/controls.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { ResourceContext } from '../runtime/resource.js';
import type { Start } from '../runtime/state.js';
import { callOffReplacement, listenForActions } from './actions.js';
import { describeServer } from './describe.js';
import { mayMendFailure } from './failed-server.js';
import { comparesWithCloud } from './inspection.js';
import { joinPool } from './member.js';
import { cloudOutranksHistory } from './newer-server.js';
import { changesInPlace, noteInPlaceChange, registriesChangeInPlace } from './in-place.js';
import { needsNewServer, placementOf, suitingFingerprint } from './placement.js';
import { callOffDrain, isWantedAgain, moveDrainDeadlines } from './registries/leaving.js';
import { reopenAddressStep } from './current-again.js';
import { lookUpImage } from './resolve-names.js';
import { hasNoServer, SERVER_STORED_KEYS, type ServerContext, type ServerData } from './state.js';

export type ServerStart = Start & { member?: Membership };

interface StartedServer {
  server: ServerContext;
  controls: Controls<ServerSpec, ServerData>;
  /** Members only: waits until the pool has been sent the latest report. */
  poolKnowsAll?: () => Promise<void>;
}

export function startServer(spec: ServerSpec, start: ServerStart | undefined): StartedServer {
  requireObject(spec);
  const member = start?.member;
  const server: ServerContext = new ResourceContext<ServerSpec, ServerData>(spec, start, {
    // A pool has listed the cloud itself, and gives a resolved template only for a slot that it found empty.
    data: { member, discovered: mayBuild(member), avoided: {}, parts: member?.parts && { known: member.parts } },
    storedKeys: SERVER_STORED_KEYS,
    describe: describeServer,
    heedsLateChange: () => patchedInFormat2('heed-late-apply'),
  });
  if (!server.knownPin) server.setPin(member?.pin);
  const controls = new Controls(server, controlHooks(server));

  setHandler(nudgeSignal, (nudge) => onNudge(server, nudge), { description: 'From audit: look again' });
  listenForActions(server);
  if (member?.poolEnding && patchedInFormat2('start-as-ending')) controls.end(member.poolEnding, member.askedAtMs);
  return { server, controls, poolKnowsAll: server.data.member && joinPool(server, controls, server.data.member) };
}

function onNudge(server: ServerContext, nudge?: Nudge): void {
  const { data, intent } = server;
  if (
    !data.nudgeIsUrgent &&
    !nudge?.attempt &&
    !nudge?.unreachable &&
    isKeptFromMonitoring(server) &&
    comparesWithCloud()
  ) {
    data.nudgeIsUrgent = true;
    intent.restartPass();
  }
  if (nudge?.attempt === undefined || !cloudOutranksHistory()) return void (data.nudge = { ...data.nudge, ...nudge });
  if (nudge.attempt === data.attempt?.id || !hasNoServer(data) || !data.discovered || intent.ending) return;
  // A new pass ends a backoff, or a wait for quota.
  if (!data.newerServerSeen) intent.restartPass();
  data.newerServerSeen = true;
}

/** A floating IP or a registry that keeps refusing, or a consent that never comes, must not hide what becomes of the server. */
function isKeptFromMonitoring({ data, intent, progress }: ServerContext): boolean {
  const { attempt, unhealthy, isChangingInPlace } = data;
  if (!attempt?.protected || attempt.needsRollback || intent.ending) return false;
  if (progress.problem?.reason === 'ReplaceRequired') return true;
  const isRegistering = attempt.registrations.some(
    ({ done, hasHealth, waitingSinceMs }) => !done && (attempt.addressChanges ?? hasHealth ?? waitingSinceMs),
  );
  const hasTimedOut = progress.problem?.reason === 'RegistrationTimeout';
  const isClaiming =
    data.parts !== undefined && attempt.partsClaimedFor === undefined && progress.problem !== undefined;
  return (
    !unhealthy && Boolean(attempt.lostAddress ?? (isRegistering || hasTimedOut || isClaiming || isChangingInPlace))
  );
}

function controlHooks(server: ServerContext): ControlHooks<ServerSpec> {
  const { data } = server;
  return {
    refuse(spec, { replace }, asker) {
      if (data.member)
        return `${server.ref} is a member of pool/${data.member.pool}. Change the pool, or use another name.`;
      const isNewImport = spec.existing !== undefined && spec.existing !== server.spec.existing;
      if (isNewImport && data.discovered && spec.existing !== data.attempt?.created.server?.id)
        return `${server.ref} has a server of its own, or is building one. Delete it first, or import under another name.`;
      if (replace || !needsNewServer(server, spec, asker) || differsOnlyInFleetKeys(server.spec, spec))
        return undefined;
      const keys = describeKeysToReplace(server.spec, spec);
      return `${server.ref} has been Ready, and this change${keys && ` of ${keys}`} needs a new server. Apply with --replace to delete it and build again.`;
    },
    placement: (spec, consent) => placementOf(server, spec, consent),
    needsNewMachine: (spec) => !data.member && needsNewServer(server, spec, 'query'),
    beforeReplace({ server: template }) {
      const { attempt, member } = data;
      if (
        member ||
        !attempt?.protected ||
        !attempt.imageId ||
        attempt.template !== suitingFingerprint(server, template, { replace: true }, 'apply')
      )
        return undefined;
      return lookUpImage(server.pin, template.image).then((answer) => {
        attempt.hasOldImage = answer?.id !== undefined && answer.id !== attempt.imageId;
        return answer !== undefined;
      });
    },
    hasOldImage: () => data.attempt?.hasOldImage === true && !data.attempt.needsRollback,
    onEnd: () => (data.dismissedFor = undefined),
    onAskedToEnd(by, hasTime) {
      data.request = data.member && { to: 'delete', by };
      data.endingHasTime = hasTime || undefined;
    },
    onAccepted: () => assign(data, { warnings: undefined, replaceWasWithdrawn: undefined }),
    onChanged(previous, consent) {
      const { attempt } = data;
      if (attempt && mayMendFailure(previous, server.spec)) attempt.keptSinceMs = undefined;
      if (attempt && server.intent.isProtected) callOffReplacement(server, attempt);
      const isInPlace = changesInPlace(previous.server, server.spec.server, consent);
      const wasOutdated = attempt?.template !== templateFingerprint(previous.server);
      if (isInPlace) noteInPlaceChange(server, attempt, previous.server);
      if ((!isInPlace || wasOutdated) && attempt?.draining && isWantedAgain(server, attempt, previous.server))
        callOffDrain(server, attempt);
      // An outdated server is current again, but may have registries that the spec no longer has.
      const isCurrent = attempt?.template === templateFingerprint(server.spec.server);
      if (isCurrent && differsInRegistries(previous.server, server.spec.server) && registriesChangeInPlace()) {
        data.isChangingInPlace = true;
      }
      if (isCurrent && wasOutdated) reopenAddressStep(server, attempt);
      if (attempt?.draining) moveDrainDeadlines(attempt, previous.policy, server.spec.policy);
      // An unhealthy server is read again, as whoever applied may have repaired it.
      if (data.unhealthy) data.nudge ??= {};
    },
    onRetry() {
      if (data.attempt) data.attempt.keptSinceMs = undefined;
      if (!data.attempt?.protected) return;
      data.nudge = { ...data.nudge, rebuild: !data.member, ...(data.namesakes && { strays: true }) };
      if (data.unhealthy) server.progress.setPhase('Provisioning');
    },
  };
}
