import { setHandler } from '@temporalio/workflow';
import { memberRef } from '../../model/ref.js';
import type { PoolSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { nudgeSignal, slotsQuery, type Nudge } from '../../protocol/audit.js';
import { canonicalJson, templateFingerprint } from '../../protocol/fingerprint.js';
import { memberReportSignal } from '../../protocol/membership.js';
import { scaleUpdate, type ApplyOutcome, type ScaleRequest } from '../../protocol/messages.js';
import { checkSpec, Controls, refusal, type Rules } from '../lifecycle/controls.js';
import { Lifecycle } from '../lifecycle/lifecycle.js';
import { openState, type Start } from '../lifecycle/state.js';
import { requireObject, supervise } from '../lifecycle/supervise.js';
import { isLeaving, isUnsure, listMembers } from './members.js';
import { confirmSpec, enterUnexpected } from './newer-members.js';
import { owe } from './orders.js';
import { reconcile } from './reconcile.js';
import { takeReport } from './reports.js';
import { awaitNewVerdicts, describePool, dismiss, newPoolData, type PoolData, type PoolRun } from './state.js';
import { survey, surveyToRemove } from './survey.js';

/** Keeps a number of like servers. Each is a workflow of its own, in a numbered slot. */
export async function maintainPool(spec: PoolSpec, start?: Start<PoolData>): Promise<Status> {
  requireObject(spec);
  const run = new Lifecycle(spec, openState(start ?? {}, newPoolData()), describePool);
  const controls = new Controls(run, poolRules(run));

  setHandler(memberReportSignal, (report) => takeReport(run, report), { description: 'From a member' });
  setHandler(nudgeSignal, (nudge) => onNudge(run, nudge), {
    description: 'From audit: check the members, or the cloud',
  });
  setHandler(slotsQuery, () => believedSlots(run), { description: 'For audit: the slots that are taken' });
  if (!start?.carried) run.data.confirmedAtMs = Date.now();
  setHandler(scaleUpdate, (request) => scale(run, controls, request), { description: '{replicas, remove?}' });

  return supervise(run, controls, {
    kind: 'Pool',
    trusted: start?.carried !== undefined,
    maintain: () => maintain(run),
    onFailure: (cause) => run.fail(cause),
    remove: () => remove(run),
  });
}

function onNudge(run: PoolRun, nudge?: Nudge): void {
  Object.assign(run.data, { news: true }, nudge?.unreachable ? { cloudInDoubt: true } : { censusAtMs: 0 });
  if (nudge?.found) enterUnexpected(run, nudge.found);
}

function believedSlots({ data }: PoolRun): Record<'running' | 'lost', number[]> | undefined {
  if (!data.surveyed) return undefined;
  const slots = (lost: boolean): number[] =>
    listMembers(data.members).flatMap(({ slot, state }) => ((state === 'lost') === lost ? slot : []));
  return { running: slots(false), lost: slots(true) };
}

async function maintain(run: PoolRun): Promise<void> {
  if (!run.data.surveyed) {
    if (run.state.consent.replace) run.data.rollTo = templateFingerprint(run.spec.server);
    await run.awaitNextAttempt();
    await survey(run);
  }
  await reconcile(run);
}

async function remove(run: PoolRun): Promise<void> {
  await surveyToRemove(run);
  if (!run.state.pin) return;
  // The last list is for whatever came late, or was never known of. What is being kept may still bear its stamp.
  do {
    while (Object.keys(run.data.members).length > 0) await reconcile(run);
  } while (run.state.ending === 'delete' && (await survey(run)));
  run.state.problem = undefined;
}

async function scale(
  run: PoolRun,
  controls: Controls<PoolSpec, PoolData>,
  request?: ScaleRequest,
): Promise<ApplyOutcome> {
  const { replicas = NaN, remove = [] } = request ?? {};
  await checkSpec({ ...run.spec, replicas }, 'Pool');
  const members = new Map(
    Object.entries(run.data.members).map(([slot, member]) => [memberRef(run.spec.name, Number(slot)), member]),
  );
  const stranger = Array.isArray(remove) ? remove.find((ref) => !members.has(ref)) : remove;
  if (stranger !== undefined)
    throw refusal(`${stranger} is not a member of ${run.ref}. See them with: muster get ${run.ref}`);

  // Scaling takes back no consent that an apply gave, unless that apply may be outdated.
  if (Object.values(run.data.members).some(({ unexpected }) => unexpected)) run.state.consent.replace = undefined;
  const outcome = controls.apply({ ...run.state.consent, spec: { ...run.spec, replicas } });
  if (remove.length === 0) return outcome;
  for (const ref of remove) dismiss(members.get(ref));
  run.note(`Asked to remove ${remove.join(', ')}.`);
  run.show('Provisioning');
  controls.revision++;
  return 'updated';
}

function poolRules(run: PoolRun): Rules<PoolSpec> {
  const { data } = run;
  const inPlace = ({ policy, server }: PoolSpec): string =>
    canonicalJson([policy, server.register?.ironic?.driverInfo]);
  const onRetry = (): void => {
    data.healed = {};
    owe(run, 'retry', ({ reason, state }) => reason !== undefined && state !== 'waiting');
    awaitNewVerdicts(data);
    if (run.phase === 'Blocked') run.show('Provisioning');
  };
  return {
    onRetry,
    onConfirmed: (consent) => confirmSpec(run, consent),
    standing({ server }, { replace }) {
      if (!data.surveyed) return undefined;
      const template = templateFingerprint(server);
      const placed = Object.values(data.members).filter((member) => !isLeaving(member) && member.state !== 'waiting');
      return {
        placed: placed.length,
        outdated: placed.filter((member) => !isUnsure(member) && member.template !== template).length,
        replaces: replace === true || data.rollTo === template,
        avoided: template === templateFingerprint(run.spec.server) ? data.avoided : {},
      };
    },
    onApplied(previous, consent) {
      const template = templateFingerprint(run.spec.server);
      if (template !== templateFingerprint(previous.server)) {
        Object.assign(data, {
          plan: undefined,
          width: undefined,
          avoided: {},
          rollTo: undefined,
          batch: data.batch + 1,
        });
      }
      if (consent.replace) data.rollTo = template;
      if (inPlace(run.spec) !== inPlace(previous)) owe(run, 'order');
      if (consent.adopt) onRetry();
    },
  };
}
