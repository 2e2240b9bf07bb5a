import { setHandler } from '@temporalio/workflow';
import type { EarlierHostRun } from '../../activities/index.js';
import { describeCause, type Cause } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { nudgeSignal } from '../../protocol/audit.js';
import { imageFingerprint } from '../../protocol/host.js';
import { Controls, type Rules } from '../lifecycle/controls.js';
import { lookBeforeEnding } from '../lifecycle/first-look.js';
import { Lifecycle } from '../lifecycle/lifecycle.js';
import { openState, type Start } from '../lifecycle/state.js';
import { requireObject, supervise } from '../lifecycle/supervise.js';
import { stepToKeep, stepToRemove, stepToRollBack, stepTowardsSpec } from './decide.js';
import { drive } from './drive.js';
import { withdrawConsent } from './newer-node.js';
import { giveBackSlot } from './slot.js';
import { describeHost, type HostData, type HostRun } from './state.js';

const RECALL = 'See what earlier runs knew';

/** Owns one bare-metal host, from its enrollment until its node is gone. */
export async function provisionHost(spec: HostSpec, start?: Start<HostData>): Promise<Status> {
  requireObject(spec);
  const run = new Lifecycle(spec, openState(start ?? {}, { staleSecrets: true }), describeHost);
  const controls = new Controls(run, hostRules(run));

  setHandler(nudgeSignal, () => void (run.data.nudged = true), { description: 'From audit: read the node again' });
  return supervise(run, controls, {
    kind: 'Host',
    trusted: start?.carried !== undefined,
    maintain: () => maintain(run),
    onFailure: (cause) => recordFailure(run, cause),
    remove: () => remove(run),
  });
}

async function maintain(run: HostRun): Promise<void> {
  const { data } = run;
  if (data.rollBack) await drive(run, stepToRollBack);
  data.rollBack = false;
  await run.awaitNextAttempt();
  if (!run.state.pin)
    inherit(run, await run.call(RECALL, (steps) => steps.readEarlierHostRun(run.spec.cloud, run.ref)));
  data.nudged = false;
  await rest(run, await drive(run, stepTowardsSpec));
}

/** Ironic may have forgotten the node while no workflow was open, and then only an earlier run knows that it is in use. */
function inherit(run: HostRun, { pin, uuid, deployed, hold, reset }: EarlierHostRun): void {
  const { state, data } = run;
  if (reset) withdrawConsent(run, 'The workflow was reset.');
  Object.assign(data, { uuid, deployed });
  // Taking over a terminated run's slot frees it sooner than the ledger would.
  Object.assign(state, { pin, hold: hold ? { ...hold, granted: false } : undefined });
}

/** Idles, adding nothing to the history, until audit or a person asks for another look. */
async function rest(run: HostRun, obstacle: Cause | undefined): Promise<void> {
  const { data, state } = run;
  // A new spec may have come during the last call.
  await run.wait(() => true);
  if (obstacle) {
    if (state.problem?.message !== obstacle.message) run.note(describeCause(obstacle), obstacle.reason);
    const wasReady = state.startedAtMs === undefined && !state.ending;
    run.show(wasReady && obstacle.reason === 'NodeInMaintenance' ? 'Degraded' : 'Blocked', obstacle);
  } else run.ready();
  run.step = run.obstacle = undefined;
  data.resting = true;
  await run.wait(() => data.nudged === true);
}

function recordFailure(run: HostRun, cause: Cause): void {
  const rollBack = cause.reason === 'DeployFailed' && run.data.node?.state === 'deploy failed';
  Object.assign(run.data, { rollBack, staleSecrets: true, resting: false });
  run.fail(cause);
}

async function remove(run: HostRun): Promise<void> {
  const { data, state } = run;
  if (!state.pin) {
    const past = await lookBeforeEnding(run, RECALL, (steps) => steps.readEarlierHostRun(run.spec.cloud, run.ref));
    if (!past) return;
    inherit(run, past);
  }
  await giveBackSlot(run);
  const keeping = state.ending === 'keep';
  for (;;) {
    data.nudged = false;
    const obstacle = await drive(run, keeping ? stepToKeep : stepToRemove);
    if (!obstacle) break;
    await rest(run, obstacle);
  }
  const { node } = data;
  if (node && node.uuid === data.uuid) {
    const why = data.spared ? 'It is newer than this history' : 'Ironic is still working on it';
    const note = node.stamped ? `${why}, so it still bears the stamp.` : undefined;
    run.keep({ kind: 'node', id: node.uuid, name: run.spec.name, note });
  }
  // A delete is the end of this host's story: a later one of the same name starts afresh.
  if (!keeping && !data.spared) data.deployed = undefined;
}

function hostRules(run: HostRun): Rules<HostSpec> {
  const { data } = run;
  const isOutdatedBy = (spec: HostSpec): boolean =>
    data.deployed?.image !== undefined &&
    !data.deployed.foreign &&
    !spec.externallyProvisioned &&
    data.deployed.image !== imageFingerprint(spec);
  const lookAfresh = (): void => void Object.assign(data, { staleSecrets: true, nudged: true });
  return {
    refuse(spec, { replace }) {
      if (!isOutdatedBy(spec) || (replace && spec.erase)) return undefined;
      return `${run.ref} is deployed, and this change would erase it. Apply with erase: true and --replace to deploy it again.`;
    },
    onApplied: lookAfresh,
    onRetry() {
      lookAfresh();
      if (data.resting && run.phase !== 'Ready') run.show('Provisioning');
    },
  };
}
