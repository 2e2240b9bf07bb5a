import { describeCause, type Cause } from '../../model/reasons.js';
import { memberName } from '../../model/ref.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { MemberReport } from '../../protocol/membership.js';
import { avoid } from '../choices.js';
import { patchedInFormat2 } from '../patches.js';
import { narrowed } from './decide.js';
import { isInFlight, type Member } from './members.js';
import { doubtsItsSpec } from './newer-members.js';
import { takeSlot, type PoolRun } from './state.js';

/** Takes in what a member says of itself. */
export function takeReport(run: PoolRun, report: MemberReport): void {
  const { data } = run;
  const { slot, state, template, problem, failure } = report;
  const name = memberName(run.spec.name, slot);
  const known = data.members[slot];
  // Until it is pinned, a pool cannot tell its members from those of its namesake in another project. It asks them later.
  if (report.scope && report.scope !== run.state.pin?.scope && patchedInFormat2('ignore-other-projects')) return;
  data.news = true;

  if (known?.batch !== undefined && (failure || state === 'ready')) {
    if (failure) recordFailure(run, known, { ...failure, message: `${name}: ${failure.message}` });
    else recordSuccess(run, known);
    known.batch = known.choice = undefined;
  }
  if (state === 'gone') {
    if (known) for (const leftover of report.kept ?? []) run.keep(leftover);
    return void delete data.members[slot];
  }

  // A member of an earlier run of this pool may speak before it is asked.
  const member = known ?? takeSlot(data, slot, { state, template, owed: 'order' });
  if (isNewerThanHistory(run, known, report) && doubtsItsSpec()) member.unexpected = true;
  if (!member.dismissed) member.foundNewerAtMs = report.foundNewerAtMs;
  if (problem && problem.reason !== member.reason && state !== 'waiting') {
    run.note(`${name}: ${describeCause(problem)}`, problem.reason);
  }
  if (problem) data.troubles[problem.reason] = { ...problem, message: `${name}: ${problem.message}` };
  data.limitedBy = report.limitedBy ?? data.limitedBy;
  Object.assign(member, {
    state,
    template,
    reason: problem?.reason,
    paused: report.paused || undefined,
    replaceable: report.replaceable || undefined,
    blocked: problem?.needsPerson || undefined,
  });
}

function isNewerThanHistory({ data, state }: PoolRun, known: Member | undefined, report: MemberReport): boolean {
  if (!known) return data.surveyed && !state.ending;
  const { foundNewerAtMs = 0 } = report;
  return foundNewerAtMs !== known.foundNewerAtMs && foundNewerAtMs > (data.confirmedAtMs ?? 0);
}

function recordSuccess(run: PoolRun, member: Member): void {
  const { data } = run;
  if (member.template !== templateFingerprint(run.spec.server)) return;
  if (data.width !== undefined) data.width++;
  // Only one started since the last failure shows that the fault is over.
  if (member.batch === data.batch && !run.state.backoff) {
    run.resetCounts();
    run.state.problem = undefined;
  }
}

function recordFailure(run: PoolRun, member: Member, cause: Cause): void {
  const { data } = run;
  const relevant = member.template === templateFingerprint(run.spec.server) && !member.dismissed && !run.state.ending;
  if (!relevant) return run.note(describeCause(cause), cause.reason);
  data.width = narrowed(data.width ?? Infinity, Object.values(data.members).filter(isInFlight).length);
  const delayMs = avoid(data.avoided, data.plan?.resolved, member.choice, cause, Date.now());
  if (data.plan) data.plan.freshUntilMs = 0;
  if (member.batch !== data.batch) return run.note(describeCause(cause), cause.reason);
  data.batch++;
  run.fail(cause, { delayMs });
}
