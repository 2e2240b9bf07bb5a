// Opens a pool's state, and sets up how it answers people, the audit and its members.
import { setHandler, workflowInfo } from '@temporalio/workflow';
import { onDeleteOf } from '../../model/parts.js';
import type { PoolSpec } from '../../model/spec.js';
import { nudgeSignal, slotsQuery, type Nudge, type PoolSlots } from '../../protocol/audit.js';
import { canonicalJson, templateFingerprint } from '../../protocol/fingerprint.js';
import { differsInRegistries, inPlaceValuesOf } from '../../protocol/in-place.js';
import { forceDeleteSignal } from '../../protocol/lease.js';
import { memberReportSignal } from '../../protocol/membership.js';
import { scaleUpdate, type EndRequest } from '../../protocol/messages.js';
import { requireObject } from '../runtime/check-spec.js';
import { Controls, type ControlHooks } from '../runtime/controls.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { ResourceContext } from '../runtime/resource.js';
import type { Start } from '../runtime/state.js';
import { mayMendFailure } from '../server/failed-server.js';
import { changesInPlace, registriesChangeInPlace } from '../server/in-place.js';
import { dismissKeptMember } from './failed-members.js';
import { countSpare } from './idle.js';
import { believedImage, checkImage, correctImage, expireResolution } from './image.js';
import { forgetTemplate } from './launch.js';
import { openLeaseDesk } from './lease-desk.js';
import { membersByLease, queueHolderOrder } from './leases.js';
import { applyMemberReport } from './member-reports.js';
import { clearBlockedFlags, listMembers } from './members.js';
import { addNewerMembers, addUnknownNames, confirmSpec, knownNames } from './newer-members.js';
import { standingOf } from './observe.js';
import { queueOrders } from './orders.js';
import { offerSettingsToOutdated, passOnInPlaceChange } from './in-place.js';
import { placementOf } from './placement.js';
import { scale } from './scale.js';
import { rosterOf } from './situation.js';
import { newPoolData, noteChange, POOL_STORED_KEYS, type PoolContext, type PoolData } from './state.js';
import { describePool } from './summary.js';

type PoolControls = Controls<PoolSpec, PoolData>;

const LARGE_POOL = 1000;

/**
 * A task may have to replay the whole run, which takes a large pool on a busy worker longer than Temporal's usual 10 s.
 * A small pool keeps those, as the timeout is also how long a dead worker's task is waited for.
 */
function nextTaskTimeoutMs({ members }: PoolData): number {
  return Object.keys(members).length > LARGE_POOL ? 60_000 : 10_000;
}

export function startPool(spec: PoolSpec, start: Start | undefined): { pool: PoolContext; controls: PoolControls } {
  requireObject(spec);
  const pool = new ResourceContext(spec, start, {
    data: newPoolData(),
    storedKeys: POOL_STORED_KEYS,
    describe: describePool,
    nextTaskTimeoutMs,
  });
  const controls = new Controls(pool, controlHooks(pool));

  setHandler(memberReportSignal, (report) => applyMemberReport(pool, report), { description: 'From a member' });
  setHandler(nudgeSignal, (nudge) => onNudge(pool, nudge), {
    description: 'From audit: check the members, or the cloud',
  });
  setHandler(slotsQuery, () => takenSlots(pool), { description: 'For audit: the slots that are taken' });
  if (!start?.carried) pool.data.specConfirmedAtMs = workflowInfo().startTime.getTime();
  setHandler(scaleUpdate, (request) => scale(pool, controls, request), { description: '{replicas, remove?}' });
  setHandler(forceDeleteSignal, (request) => forceDelete(pool, controls, request), {
    description: 'End its leases, and delete it',
  });
  openLeaseDesk(pool);
  return { pool, controls };
}

function forceDelete({ data }: PoolContext, controls: PoolControls, request?: EndRequest): void {
  // A worker of the first release ignores this signal, and a replay of that worker's history must too.
  if (!patchedInFormat2('leases')) return;
  if (!controls.askToEnd('delete', request)) return;
  data.revokesLeases = true;
  noteChange(data);
}

function callOffReplacements(data: PoolData): void {
  data.rolloutTemplate = undefined;
  for (const member of Object.values(data.members)) if (member.askedTo === 'replace') member.askedTo = undefined;
}

function onNudge(pool: PoolContext, nudge?: Nudge): void {
  const { data } = pool;
  data.passIsDue = true;
  if (nudge?.unreachable) data.probeIsDue = true;
  else data.checkMembersAtMs = 0;
  if (nudge?.found) addNewerMembers(pool, nudge.found);
  if (nudge?.names) addUnknownNames(pool, nudge.names);
  for (const lease of data.leases ?? []) if (nudge?.leases?.includes(lease.uid)) lease.inDoubt = true;
  data.quotaWanted = nudge?.quotaWanted;
  if (nudge?.image) correctImage(pool, nudge.image, nudge.image.now);
  if (nudge?.gone) pool.progress.dropLeftovers(nudge.gone);
}

function takenSlots(pool: PoolContext): PoolSlots | undefined {
  const { data, spec, progress } = pool;
  if (!data.discovered) return undefined;
  const members = listMembers(data.members);
  const [assigned, standing] = [membersByLease(data.members), standingOf(spec, data, Date.now())];
  const serving = data.leases?.filter(({ uid, granted }) => granted ?? assigned.has(uid));
  return {
    running: members.filter(({ state }) => state !== 'lost').map(({ slot }) => slot),
    lost: members.filter(({ state }) => state === 'lost').map(({ slot }) => slot),
    leases: serving?.map(({ name, uid }) => ({ name, uid })),
    spare: countSpare(standing, rosterOf(standing)) || undefined,
    image: believedImage(pool),
    leftovers: progress.checkableLeftovers,
    names: knownNames(pool),
  };
}

function controlHooks(pool: PoolContext): ControlHooks<PoolSpec> {
  const { data } = pool;
  const orderedPartOf = ({ policy, protect, server }: PoolSpec): string =>
    canonicalJson([policy, protect, inPlaceValuesOf(server)]);
  const onRetry = (): void => {
    data.slotBackoffs = {};
    dismissKeptMember(data);
    queueOrders(pool, 'retry', ({ reason, state }) => reason !== undefined && state !== 'waiting');
    clearBlockedFlags(data.members);
    for (const member of Object.values(data.members)) if (member.ticket) queueHolderOrder(member);
    noteChange(data);
    if (pool.shownPhase === 'Blocked') pool.progress.setPhase('Provisioning');
  };
  return {
    onRetry,
    beforeReplace: (spec) => checkImage(pool, spec),
    hasOldImage: () => Boolean(data.rolloutImages?.length),
    onAccepted(consent) {
      data.warnings = undefined;
      confirmSpec(pool, consent);
      if (believedImage(pool)) expireResolution(pool);
    },
    placement: (spec, consent) => placementOf(pool, spec, consent),
    needsNewMachine: (spec) => Boolean(placementOf(pool, spec, {})?.outdated),
    onChanged(previous, consent) {
      const template = templateFingerprint(pool.spec.server);
      const changesOnDelete =
        template === templateFingerprint(previous.server) &&
        canonicalJson(onDeleteOf(previous.server)) !== canonicalJson(onDeleteOf(pool.spec.server));
      if (changesOnDelete || changesInPlace(previous.server, pool.spec.server, consent))
        passOnInPlaceChange(pool, previous.server);
      else if (template !== templateFingerprint(previous.server)) {
        forgetTemplate(pool);
        data.rolloutTemplate = undefined;
        if (!consent.replace) offerSettingsToOutdated(pool, previous.server);
      }
      if (consent.replace) data.rolloutTemplate = template;
      if (pool.intent.isProtected) callOffReplacements(data);
      if (mayMendFailure(previous, pool.spec)) dismissKeptMember(data);
      // Members that were outdated may now differ in their registries alone.
      if (differsInRegistries(previous.server, pool.spec.server) && registriesChangeInPlace())
        data.hasChangedRegistries = true;
      const mayConcernOutdated =
        data.hasChangedRegistries && canonicalJson(previous.server) !== canonicalJson(pool.spec.server);
      if (mayConcernOutdated || orderedPartOf(pool.spec) !== orderedPartOf(previous)) queueOrders(pool, 'order');
      // A pool of a fixed size has no idle timeout to wait for.
      if (!('scaling' in pool.spec)) for (const member of Object.values(data.members)) member.used ||= member.unproven;
      // The pool keeps its members' ages only while it has a use for them.
      if (pool.spec.policy?.maxAge && !previous.policy?.maxAge) queueOrders(pool, 'retry');
      if (consent.adopt) onRetry();
    },
  };
}
