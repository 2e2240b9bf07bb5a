// Opens a pool's state, and sets up how it answers people, the audit and its members.
import { setHandler } from '@temporalio/workflow';
import { memberRef } from '../../model/ref.js';
import type { PoolSpec } from '../../model/spec.js';
import { nudgeSignal, slotsQuery, type Nudge } from '../../protocol/audit.js';
import { canonicalJson, templateFingerprint } from '../../protocol/fingerprint.js';
import { inPlaceValuesOf } from '../../protocol/in-place.js';
import { memberReportSignal } from '../../protocol/membership.js';
import { scaleUpdate, type ApplyOutcome, type ScaleRequest } from '../../protocol/messages.js';
import { checkSpec, refusal, requireObject } from '../runtime/check-spec.js';
import { Controls, type ControlHooks } from '../runtime/controls.js';
import { ResourceContext } from '../runtime/resource.js';
import type { Start } from '../runtime/state.js';
import { forgetTemplate } from './launch.js';
import { applyMemberReport } from './member-reports.js';
import { clearBlockedFlags, dismiss, isLeaving, isUnsure, listMembers } from './members.js';
import { addNewerMembers, confirmSpec } from './newer-members.js';
import { queueOrders } from './orders.js';
import { newPoolData, POOL_STORED_KEYS, type PoolContext, type PoolData } from './state.js';
import { describePool } from './summary.js';

type PoolControls = Controls<PoolSpec, PoolData>;

export function startPool(spec: PoolSpec, start: Start | undefined): { pool: PoolContext; controls: PoolControls } {
  requireObject(spec);
  const pool = new ResourceContext(spec, start, {
    data: newPoolData(),
    storedKeys: POOL_STORED_KEYS,
    describe: describePool,
  });
  const controls = new Controls(pool, controlHooks(pool));

  setHandler(memberReportSignal, (report) => applyMemberReport(pool, report), { description: 'From a member' });
  setHandler(nudgeSignal, (nudge) => onNudge(pool, nudge), {
    description: 'From audit: check the members, or the cloud',
  });
  setHandler(slotsQuery, () => takenSlots(pool), { description: 'For audit: the slots that are taken' });
  if (!start?.carried) pool.data.specConfirmedAtMs = Date.now();
  setHandler(scaleUpdate, (request) => scale(pool, controls, request), { description: '{replicas, remove?}' });
  return { pool, controls };
}

function onNudge(pool: PoolContext, nudge?: Nudge): void {
  const { data } = pool;
  data.passIsDue = true;
  if (nudge?.unreachable) data.probeIsDue = true;
  else data.checkMembersAtMs = 0;
  if (nudge?.found) addNewerMembers(pool, nudge.found);
}

function takenSlots({ data }: PoolContext): Record<'running' | 'lost', number[]> | undefined {
  if (!data.discovered) return undefined;
  const members = listMembers(data.members);
  return {
    running: members.filter(({ state }) => state !== 'lost').map(({ slot }) => slot),
    lost: members.filter(({ state }) => state === 'lost').map(({ slot }) => slot),
  };
}

async function scale(pool: PoolContext, controls: PoolControls, request?: ScaleRequest): Promise<ApplyOutcome> {
  const { data, intent, progress } = pool;
  const { replicas = NaN, remove = [] } = request ?? {};
  await checkSpec({ ...pool.spec, replicas }, 'Pool');
  const byRef = new Map(
    Object.entries(data.members).map(([slot, member]) => [memberRef(pool.spec.name, Number(slot)), member]),
  );
  const stranger = Array.isArray(remove) ? remove.find((ref) => !byRef.has(ref)) : remove;
  if (stranger !== undefined)
    throw refusal(`${stranger} is not a member of ${pool.ref}. See them with: muster get ${pool.ref}`);

  // Scaling keeps the consent that an apply gave, unless that apply may be outdated.
  if (Object.values(data.members).some(({ newerThanHistory }) => newerThanHistory)) intent.withdrawConsentToReplace();
  const outcome = controls.apply({ ...intent.consent, spec: { ...pool.spec, replicas } });
  if (remove.length === 0) return outcome;
  for (const ref of remove) dismiss(byRef.get(ref));
  progress.addEvent(`Asked to remove ${remove.join(', ')}.`);
  progress.setPhase('Provisioning');
  intent.restartPass();
  return 'updated';
}

function controlHooks(pool: PoolContext): ControlHooks<PoolSpec> {
  const { data } = pool;
  const orderedPartOf = ({ policy, server }: PoolSpec): string => canonicalJson([policy, inPlaceValuesOf(server)]);
  const onRetry = (): void => {
    data.slotBackoffs = {};
    queueOrders(pool, 'retry', ({ reason, state }) => reason !== undefined && state !== 'waiting');
    clearBlockedFlags(data.members);
    if (pool.shownPhase === 'Blocked') pool.progress.setPhase('Provisioning');
  };
  return {
    onRetry,
    onAccepted: (consent) => confirmSpec(pool, consent),
    placement({ server }, { replace }) {
      if (!data.discovered) return undefined;
      const template = templateFingerprint(server);
      const placed = Object.values(data.members).filter((member) => !isLeaving(member) && member.state !== 'waiting');
      return {
        placed: placed.length,
        outdated: placed.filter((member) => !isUnsure(member) && member.template !== template).length,
        replaces: replace === true || data.rolloutTemplate === template,
        avoided: template === templateFingerprint(pool.spec.server) ? data.avoided : {},
      };
    },
    onChanged(previous, consent) {
      const template = templateFingerprint(pool.spec.server);
      if (template !== templateFingerprint(previous.server)) {
        forgetTemplate(pool);
        data.rolloutTemplate = undefined;
      }
      if (consent.replace) data.rolloutTemplate = template;
      if (orderedPartOf(pool.spec) !== orderedPartOf(previous)) queueOrders(pool, 'order');
      if (consent.adopt) onRetry();
    },
  };
}
