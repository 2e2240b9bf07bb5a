import { setHandler } from '@temporalio/workflow';
import type { Cause } from '../../model/reasons.js';
import type { ServerSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { nudgeSignal, type Nudge } from '../../protocol/audit.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Membership } from '../../protocol/membership.js';
import { avoid } from '../choices.js';
import { Controls, type Rules } from '../lifecycle/controls.js';
import { AttemptFailed } from '../lifecycle/failures.js';
import { Lifecycle } from '../lifecycle/lifecycle.js';
import { openState, type Start } from '../lifecycle/state.js';
import { requireObject, supervise } from '../lifecycle/supervise.js';
import { patchedInFormat2 } from '../patches.js';
import { build, isUnwanted, resolve } from './build.js';
import { watchOver } from './health.js';
import { joinPool } from './member.js';
import { cloudOutranksHistory, yieldToNewerServer } from './newer-server.js';
import { pickUp, pickUpToRemove } from './pick-up.js';
import { describeServer, hasNoServer, type ServerData, type ServerRun } from './state.js';
import { giveUp, undoAttempt } from './undo.js';

export type ServerStart = Start<ServerData> & { member?: Membership };

/** Owns one server, from its first attempt until nothing of it is left. */
export async function provisionServer(spec: ServerSpec, start?: ServerStart): Promise<Status> {
  requireObject(spec);
  const { member, carried } = start ?? {};
  // A pool has listed the cloud itself, and gives a plan only for a slot that it found empty.
  const state = openState(start ?? {}, { member, surveyed: member?.plan !== undefined, avoided: {} });
  state.pin ??= member?.pin;
  const run = new Lifecycle(spec, state, describeServer);
  const controls = new Controls(run, serverRules(run));

  setHandler(nudgeSignal, (nudge) => onNudge(run, controls, nudge), { description: 'From audit: look again' });
  if (member?.poolEnding && patchedInFormat2('start-as-ending')) controls.end(member.poolEnding, member.askedAtMs);
  return supervise(run, controls, {
    kind: 'Server',
    trusted: carried !== undefined || member !== undefined,
    maintain: () => maintain(run),
    onFailure: (cause) => recordFailure(run, cause),
    remove: () => remove(run),
    farewell: run.data.member && joinPool(run, controls, run.data.member),
  });
}

function onNudge({ data, state }: ServerRun, controls: Controls<ServerSpec, ServerData>, nudge?: Nudge): void {
  if (nudge?.attempt === undefined || !cloudOutranksHistory()) return void (data.nudge = { ...data.nudge, ...nudge });
  if (nudge.attempt === data.attempt?.id || !hasNoServer(data) || !data.surveyed || state.ending) return;
  // This ends a backoff, or a wait for quota.
  if (!data.newerSeen) controls.revision++;
  data.newerSeen = true;
}

async function maintain(run: ServerRun): Promise<void> {
  const { data } = run;
  if (data.attempt && isUnwanted(run, data.attempt)) data.attempt.over = true;
  if (data.attempt?.over) await rollBack(run);
  if (data.newerSeen && data.surveyed && hasNoServer(data)) await yieldToNewerServer(run);
  data.newerSeen = undefined;
  await run.awaitNextAttempt();
  await pickUp(run);
  // A member has one attempt. What follows is for its pool to decide.
  if (data.member && !data.member.plan && !data.attempt) return void (run.state.ending = 'delete');
  if (await replaceIfOutdated(run)) return;
  if (!data.health) await build(run);
  await watchOver(run);
}

async function rollBack(run: ServerRun): Promise<void> {
  const { attempt } = run.data;
  // A pause keeps a failed server there to be looked at, but does not sit on quota for one that was never sent.
  if (attempt?.made.server?.id) await run.checkpoint('Roll back');
  await run.undo(() => undoAttempt(run));
}

/** A protected server of another template goes only with consent, and only once the new template has resolved. */
async function replaceIfOutdated(run: ServerRun): Promise<boolean> {
  const { attempt, member } = run.data;
  if (member || !attempt?.protected || attempt.template === templateFingerprint(run.spec.server)) return false;
  if (!run.state.consent.replace) {
    const message = `Server ${attempt.made.server?.id} was built from a different spec.`;
    throw new AttemptFailed({ reason: 'ReplaceRequired', message });
  }
  await resolve(run);
  // The spec may have been put back while its names were being resolved.
  await run.checkpoint('Replace the server');
  run.note(`Replacing server ${attempt.made.server?.id}.`);
  return (attempt.over = true);
}

function recordFailure(run: ServerRun, cause: Cause): void {
  const { attempt, member, avoided } = run.data;
  if (!attempt || attempt.protected) return run.fail(cause, { phase: attempt && 'Degraded' });
  attempt.over = true;
  if (member) run.data.failure = cause;
  const delayMs = avoid(avoided, attempt.plan, attempt.choice?.label, cause, Date.now());
  run.fail(cause, { delayMs, last: member !== undefined });
}

async function remove(run: ServerRun): Promise<void> {
  if (run.data.spared && run.state.ending === 'delete') return;
  await pickUpToRemove(run);
  await (run.state.ending === 'keep' ? giveUp(run) : undoAttempt(run));
}

function serverRules(run: ServerRun): Rules<ServerSpec> {
  const { data } = run;
  return {
    refuse(spec, { replace }) {
      if (data.member)
        return `${run.ref} is a member of pool/${data.member.pool}. Change the pool, or use another name.`;
      const built = data.attempt?.protected && !data.attempt.over ? data.attempt.template : undefined;
      if (replace || built === undefined || built === templateFingerprint(spec.server)) return undefined;
      return `${run.ref} has been Ready, and this change needs a new server. Apply with --replace to delete it and build again.`;
    },
    standing({ server }, { replace }) {
      const { attempt, avoided, surveyed } = data;
      if (!surveyed) return undefined;
      const takesQuota = run.state.hold?.granted || attempt?.made.server?.id;
      const placed = attempt && !attempt.over && takesQuota ? 1 : 0;
      const outdated = attempt?.template === templateFingerprint(server) ? 0 : placed;
      return { placed, outdated, replaces: replace === true || !attempt?.protected, avoided };
    },
    onApplied: () => void (data.nudge ??= data.health && {}),
    onRetry() {
      if (!data.attempt?.protected) return;
      data.nudge = { ...data.nudge, rebuild: !data.member, ...(data.namesakes && { strays: true }) };
      if (data.health) run.show('Provisioning');
    },
  };
}
