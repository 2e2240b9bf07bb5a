import { describeCause } from '../../model/reasons.js';
import { memberName } from '../../model/ref.js';
import type { MemberReport } from '../../protocol/membership.js';
import { assign } from '../runtime/assign.js';
import { beganInFormat2, patchedInFormat2 } from '../runtime/patches.js';
import { comparesWithCloud } from '../server/inspection.js';
import { warn } from '../server/warnings.js';
import { applyKeptReport } from './failed-members.js';
import { recordLaunchFailure, recordLaunchSuccess } from './launch.js';
import { applyGroupReport, applyHolderReport } from './leases.js';
import { tellOfMember } from './member-story.js';
import type { Member } from './members.js';
import { distrustsOutdatedSpec, noteSparedParts } from './newer-members.js';
import { applyTurnReport, countedTemplate } from './in-place.js';
import { addMember, noteChange, type PoolContext } from './state.js';
import { vacate } from './vacancies.js';

/** Updates the pool's record of a member from what the member says of itself. */
export function applyMemberReport(pool: PoolContext, sent: MemberReport): void {
  const { data, progress } = pool;
  // A member hears of its pool's protection a moment late, and may have taken a request meanwhile.
  const report = pool.intent.isProtected && sent.request?.to === 'replace' ? { ...sent, request: undefined } : sent;
  const { slot, state, problem, failure } = report;
  const template = countedTemplate(pool, report);
  const name = memberName(pool.spec.name, slot);
  const known = data.members[slot];
  // A pool of this name in another project has members with the same ids. A pool without a pin asks its members again later.
  if (report.scope && report.scope !== pool.knownPin?.scope && patchedInFormat2('ignore-other-projects')) return;

  if (known) tellOfMember(pool, known, report);
  if (report.console) progress.saveConsole(report.console);
  if (report.partsMadeByMs) data.partsMadeByMs = Math.max(data.partsMadeByMs ?? 0, report.partsMadeByMs);
  if (known && report.homeZone) known.homeZone = report.homeZone;
  if (known?.batch !== undefined && (failure || state === 'ready')) {
    for (const warning of report.warnings ?? []) warn(pool, warning);
    if (known.hasParts && failure) known.failures = (known.failures ?? 0) + 1;
    if (failure) recordLaunchFailure(pool, known, { ...failure, message: `${name}: ${failure.message}` });
    else recordLaunchSuccess(pool, known);
    known.batch = known.choice = undefined;
  }
  if (state === 'gone') {
    for (const leftover of known ? (report.kept ?? []) : []) {
      if (known?.hasParts) progress.addLeftoverOnce(leftover);
      else progress.addLeftover(leftover);
    }
    // An ending pool may have thousands of vacancies at once, and builds in none.
    vacate(data, slot, report.parts && (pool.intent.ending ? [] : report.parts));
    noteSparedParts(pool, report);
    return noteChange(data);
  }

  // A member that an earlier run of this pool started may report before it is asked to.
  const member = known ?? addMember(data, slot, { state, template, queuedOrder: 'order' });
  if (isNewerThanHistory(pool, known, report) && distrustsOutdatedSpec()) member.newerThanHistory = true;
  // A lease may have had the server.
  if (hasFoundServer(member, report) && 'scaling' in pool.spec) member.unproven = true;
  if (!member.dismissed) member.foundNewerAtMs = report.foundNewerAtMs;
  if (problem && problem.reason !== member.reason && state !== 'waiting') {
    progress.addEvent(`${name}: ${describeCause(problem)}`, problem.reason);
  }
  if (problem) data.memberProblems[problem.reason] = { ...problem, message: `${name}: ${problem.message}` };
  data.limitedBy = report.limitedBy ?? data.limitedBy;
  if (member.purpose?.group) applyGroupReport(data, member.purpose.group.size, report);
  const isFromBeforeChange = template !== report.template && member.state !== 'unknown';
  const isInFlight = state === 'building' || state === 'waiting';
  assign(member, {
    state,
    template,
    lacks: report.lacksTemplate && report.template,
    image: report.image && comparesWithCloud() ? report.image : undefined,
    drifted: report.drifted,
    zone: report.zone ?? member.zone,
    // A member that is yet to be built is yet to make its parts.
    hasParts: report.parts ? true : isInFlight ? member.hasParts : undefined,
    clearing: report.clearing,
    // A clearing member that has found a server stays.
    dropped: member.clearing && state !== 'leaving' ? undefined : member.dropped,
    reason: problem?.reason,
    serverIsGone: (problem?.reason === 'ServerGone' && beganInFormat2()) || undefined,
    paused: report.paused || undefined,
    // A report from before the order says nothing of the change.
    registering:
      member.queuedOrder === 'retry' || isFromBeforeChange
        ? (member.registering ?? report.registering)
        : report.registering,
    askedTo: report.request?.to,
    replaceable: report.replaceable || undefined,
    blocked: problem?.needsPerson || undefined,
    purpose: isInFlight ? member.purpose : undefined,
    unreserved: (isInFlight && report.unreserved) || undefined,
    createdAtMs: pool.policy.maxAgeMs && report.createdAtMs,
  });
  if (report.parts && (state === 'ready' || state === 'degraded')) {
    assign(member, { untried: undefined, failures: undefined, homeZone: report.homeZone });
    progress.takeBackLeftovers(report.parts.map(({ id }) => id));
  }
  // A worker of the first release ignores these keys, and a replay of that worker's history must too.
  const heedsRegistries = (report.draining ?? report.turn) === undefined || patchedInFormat2('registry-reports');
  member.draining = heedsRegistries ? report.draining : undefined;
  if (heedsRegistries) applyTurnReport(member, report);
  applyKeptReport(data, member, report);
  applyHolderReport(data, member, report);
  noteChange(data);
}

function isNewerThanHistory({ data, intent }: PoolContext, known: Member | undefined, report: MemberReport): boolean {
  if (!known) return data.discovered && !intent.ending;
  return hasFoundServer(known, report) && (report.foundNewerAtMs ?? 0) > (data.specConfirmedAtMs ?? 0);
}

/** Whether the report is the first to say that the member has picked up a server that it did not build. */
function hasFoundServer(member: Member, { foundNewerAtMs }: MemberReport): boolean {
  return foundNewerAtMs !== undefined && foundNewerAtMs !== member.foundNewerAtMs;
}
