import type { ResourceKind } from '../../model/template.js';
import { DELETE_ORDER, isLiveServer, mayBeCopy, type StampedResource } from '../../protocol/stamp.js';
import { releaseHold } from '../ledger/holds.js';
import { AttemptFailed } from '../lifecycle/failures.js';
import { patchedInFormat2 } from '../patches.js';
import { resolveDoubt } from './create-once.js';
import { findAll, listAsNewer, ofUnknownAttempts } from './newer-server.js';
import { deregister, disownRegistrations } from './registration.js';
import { ownerOf, type Attempt, type Made, type ServerRun } from './state.js';

/** Undoes each step in reverse, until the thing is gone. A rollback and a delete are both this. */
export async function undoAttempt(run: ServerRun): Promise<void> {
  const { attempt } = run.data;
  if (!attempt) return;
  await deregister(run, attempt);
  await ((await hasLostItsServer(run, attempt)) ? unstampParts(run, attempt) : destroyParts(run, attempt));
  await finish(run, attempt);
}

/** `delete --keep`: takes the stamps off, and lists what is left. */
export async function giveUp(run: ServerRun): Promise<void> {
  const { attempt } = run.data;
  if (!attempt) return;
  await disownRegistrations(run, attempt);
  await unstampParts(run, attempt);
  if (run.state.hold) await releaseHold(run, attempt.id);
}

/** A server that is no longer ours stays, and so do the volume and the address that it runs with. */
async function hasLostItsServer(run: ServerRun, attempt: Attempt): Promise<boolean> {
  const { server, volume, address } = attempt.made;
  const id = server?.id;
  if (!attempt.protected || id === undefined || !(volume ?? address)) return false;
  const { trouble } = await run.call('Read the server', (steps) => steps.readServer(run.pin, id, ownerOf(run)));
  return trouble?.reason === 'ForeignOwner';
}

async function destroyParts(run: ServerRun, attempt: Attempt): Promise<void> {
  for (const kind of DELETE_ORDER) {
    await resolveDoubt(run, attempt, kind);
    const made = attempt.made[kind];
    if (made?.id) await destroy(run, kind, made.id, made);
    // A gateway that repeats a create makes a twin too, and once this workflow has ended nobody would look for it.
    if (made?.lost || (made?.id && !poolWillLook(run, attempt))) await destroyTwins(run, kind);
    delete attempt.made[kind];
  }
}

/** A pool that is being deleted looks once for all of its members, but only for what was made before the delete. */
function poolWillLook({ data }: ServerRun, attempt: Attempt): boolean {
  return (
    data.member?.poolEnding === 'delete' && (attempt.protected === true || !patchedInFormat2('unready-member-looks'))
  );
}

async function destroyTwins(run: ServerRun, kind: ResourceKind): Promise<void> {
  const listed = await findAll(run, [kind]);
  const unknown = ofUnknownAttempts(run, listed, kind === 'server');
  await destroyAll(
    run,
    listed.filter((owned) => !unknown.includes(owned)),
  );
  listAsNewer(run, unknown);
}

async function unstampParts(run: ServerRun, attempt: Attempt): Promise<void> {
  for (const kind of DELETE_ORDER) {
    await resolveDoubt(run, attempt, kind);
    const id = attempt.made[kind]?.id;
    if (id === undefined || isListed(run, kind, id)) continue;
    const target = { pin: run.pin, kind, id, owner: ownerOf(run) };
    const { leftover, refusal } = await run.call(`Take the stamp off the ${kind}`, (steps) =>
      steps.removeStamp(target),
    );
    const { member } = run.data;
    if (refusal && member && member.poolEnding !== 'keep') {
      const message = `The stamp cannot be taken off ${kind} ${id}, so its pool would take it for a twin and delete it.`;
      const remedy = 'Repair or unlock it, or give up the whole pool with muster delete --keep.';
      throw new AttemptFailed({ reason: 'DeleteStuck', message, remedy, fault: refusal, needsPerson: true });
    }
    const note = refusal && `It still bears the stamp, and will show in muster orphans: ${refusal}`;
    if (leftover) run.keep({ ...leftover, note });
  }
}

/** A webhook's entry has the server's id too, and the first release took it for the server's. */
function isListed({ state }: ServerRun, kind: ResourceKind, id: string): boolean {
  const listed = state.kept.filter((leftover) => leftover.id === id);
  return (
    listed.some((leftover) => leftover.kind === kind) || (listed.length > 0 && !patchedInFormat2('unstamp-registered'))
  );
}

/** Removes twins of its own attempt, and what another left half made. Another attempt's server is only reported. */
export async function removeStrays(run: ServerRun, all: readonly StampedResource[]): Promise<void> {
  const unknown = ofUnknownAttempts(run, all, true);
  const namesakes = unknown.filter(isLiveServer).map(({ id, stamp }) => ({ id, attempt: stamp.attempt }));
  run.data.namesakes = namesakes.length > 0 ? namesakes : undefined;
  const strays = all.filter((it) => !unknown.includes(it) && run.data.attempt?.made[it.kind]?.id !== it.id);
  if (strays.length > 0) await run.checkpoint('Remove strays');
  await destroyAll(run, strays);
}

async function destroyAll(run: ServerRun, all: readonly StampedResource[]): Promise<void> {
  const ours = all.filter((owned) => !mayBeCopy(owned));
  for (const kind of DELETE_ORDER) {
    for (const owned of ours) if (owned.kind === kind) await destroy(run, kind, owned.id, {});
  }
}

async function destroy(run: ServerRun, kind: ResourceKind, id: string, made: Made): Promise<void> {
  const stuckAtMs = (made.deletingSinceMs ??= Date.now()) + run.policy.deleteTimeoutMs;
  const target = { pin: run.pin, kind, id, owner: ownerOf(run), stuckAtMs };
  let outcome = 'deleting';
  while (outcome === 'deleting') outcome = await run.watch(`Delete the ${kind}`, (steps) => steps.deleteOwned(target));
  if (outcome === 'gone') return run.note(`Deleted ${kind} ${id}.`);
  run.note(`Left ${kind} ${id} alone, as it no longer bears this installation's stamp.`);
  run.keep({ kind, id, name: run.spec.name, note: "It no longer bears this installation's stamp." });
}

async function finish(run: ServerRun, attempt: Attempt): Promise<void> {
  if (attempt.choice || attempt.protected) await releaseHold(run, attempt.id);
  const { data } = run;
  data.attempt = data.health = data.nudge = data.namesakes = undefined;
  if (!data.member) return;
  if (onlyGaveBackQuota(run) && patchedInFormat2('member-stays-paused')) {
    run.withdraw('QuotaExceeded');
    run.show('Provisioning');
    return;
  }
  // A member's plan is for one attempt.
  data.member.plan = undefined;
}

/** A member that was paused before its create keeps its slot. If it ended, its pool would start one that is not paused. */
function onlyGaveBackQuota({ data, state }: ServerRun): boolean {
  return state.paused && !data.member?.poolPaused && !state.ending && !data.failure && data.member?.plan !== undefined;
}
