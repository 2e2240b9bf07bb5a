import { withReasonDefaults } from '../../model/reasons.js';
import { isSpread } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { MemberReport, MemberState } from '../../protocol/membership.js';
import { imageKey } from '../../protocol/sighting.js';
import { lacksOwnTemplate } from './current-again.js';
import { keptUntilMsOf } from './failed-server.js';
import { conditionsOf } from './health.js';
import { shownAddresses } from './inspection.js';
import type { ServerContext } from './state.js';

export function memberReportOf(server: ServerContext, slot: number): MemberReport {
  const { data, progress, shownProblem } = server;
  const { attempt, holder, member, parts } = data;
  const isReserved = server.reservation.hold?.granted || attempt?.finishedSteps.includes('reserve');
  const report: MemberReport = {
    slot,
    uid: attempt?.id,
    scope: server.knownPin?.scope,
    foundNewerAtMs: data.foundNewerAtMs,
    state: memberStateOf(server),
    conditions: conditionsOf(data),
    template: attempt?.template ?? templateFingerprint(server.spec.server),
    lacksTemplate: lacksOwnTemplate(server) || undefined,
    image: attempt?.protected && attempt.imageId ? imageKey(attempt.imageId) : undefined,
    drifted: attempt?.drift && true,
    addressChanges: attempt?.addressChanges,
    zone: isSpread(server.spec.server) ? (attempt?.zone ?? attempt?.choice?.zone) : undefined,
    homeZone: parts?.homeZone,
    // Until the member has looked, its name may have parts that it does not know.
    parts: parts && (parts.known.length > 0 || !parts.matched) ? parts.known : undefined,
    clearing: member?.clears,
    partsMadeByMs: data.partsMadeByMs,
    sparedPartsAfterMs: parts?.sparedAfterMs,
    warnings: data.warnings,
    paused: server.intent.paused,
    registering: data.isChangingInPlace,
    turn: data.turn,
    draining: data.dismissedFor && attempt?.draining,
    replaceable: data.unhealthy?.replaceable ?? false,
    limitedBy: server.reservation.limitedBy,
    unreserved: (member?.purpose && !isReserved) || undefined,
    fitsAtMost: server.reservation.fitsAtMost,
    createdAtMs: attempt?.foundCreatedAtMs ?? attempt?.created.server?.createdAtMs,
    holder: holder && { lease: holder, addresses: shownAddresses(data) ?? [] },
    serverId: attempt?.created.server?.id,
    answered: data.holderTicket,
    failure: data.failure && withReasonDefaults(data.failure),
    keepsFailed: keptUntilMsOf(server) === undefined ? undefined : true,
    console: progress.console,
    request: data.request,
    kept: progress.phase === 'Deleted' ? progress.leftovers : undefined,
  };
  // A failed attempt is reported as `failure`, and not again as a problem.
  if (!shownProblem || shownProblem.reason === data.failure?.reason) return report;
  const { reason, message, remedy, fault, requestId } = shownProblem;
  const needsPerson = server.shownPhase === 'Blocked';
  return { ...report, problem: { reason, message, remedy, fault, requestId, needsPerson } };
}

/** A member sends a report whenever this key changes. So adding to the key needs a patch, unless old histories never change what is added. */
export function reportKey(report: MemberReport): string {
  const { state, template, paused, replaceable, problem, failure, foundNewerAtMs, unreserved, fitsAtMost, answered } =
    report;
  const reasons = [problem?.reason, problem?.needsPerson, failure?.reason];
  const seen = [report.image, report.drifted, report.addressChanges, report.registering, report.turn, report.draining];
  return [
    state,
    template,
    paused,
    replaceable,
    ...reasons,
    ...seen,
    report.homeZone,
    report.clearing,
    foundNewerAtMs,
    unreserved,
    fitsAtMost,
    answered,
    report.keepsFailed,
    report.keepsFailed && report.console?.at,
    report.request?.to === 'replace',
  ].join();
}

export function memberStateOf({ intent, progress, data }: ServerContext): MemberState {
  if (progress.phase === 'Deleted') return 'gone';
  if (intent.ending || data.attempt?.needsRollback || data.member?.clears) return 'leaving';
  if (progress.phase === 'Ready') return 'ready';
  if (progress.phase === 'Waiting') return 'waiting';
  return data.unhealthy || (data.attempt?.protected && progress.problem) ? 'degraded' : 'building';
}
