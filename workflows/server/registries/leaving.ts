// Whether and why a server is leaving its registries, and what can still change while it drains.
import { resolvePolicy } from '../../../model/policy.js';
import type { ServerSpec, ServerTemplate } from '../../../model/spec.js';
import type { LeaveReason } from '../../../model/template.js';
import { templateFingerprint } from '../../../protocol/fingerprint.js';
import { assign } from '../../runtime/assign.js';
import type { Attempt, ServerContext } from '../state.js';

export function isLeaving({ intent }: ServerContext, attempt: Attempt): boolean {
  return intent.ending !== undefined || attempt.needsRollback === true;
}

export function leaveReasonOf({ data, intent }: ServerContext, attempt: Attempt): LeaveReason {
  if (attempt.needsRollback && !attempt.protected) return 'failed';
  if (intent.ending) return data.dismissedFor ?? 'deleted';
  return data.unhealthy?.cause.reason === 'ServerGone' ? 'unhealthy' : 'outdated';
}

/** The spec has gone back to the template of the server that was being replaced. */
export function isWantedAgain({ spec, data }: ServerContext, attempt: Attempt, previous: ServerTemplate): boolean {
  const isSound = attempt.protected && !attempt.hasOldImage && data.unhealthy?.cause.reason !== 'ServerGone';
  const suits = (template: ServerTemplate): boolean => attempt.template === templateFingerprint(template);
  return Boolean(isSound) && suits(spec.server) && !suits(previous);
}

/** For a server that is to stay after all. Its next pass registers it again wherever it has begun to leave. */
export function callOffDrain({ progress, retries }: ServerContext, attempt: Attempt): void {
  assign(attempt, { draining: undefined, needsRollback: undefined, isToBeReplaced: undefined });
  for (const cleanUp of attempt.cleanUps ?? []) cleanUp.untilMs = undefined;
  retries.cancel();
  progress.addEvent('The drain is called off, as the server is wanted again.');
  progress.setPhase('Provisioning');
}

/** A drain that is under way follows a new `policy.drainTimeout`, as that may be the only way to end it. */
export function moveDrainDeadlines(attempt: Attempt, from: ServerSpec['policy'], to: ServerSpec['policy']): void {
  const shiftMs = resolvePolicy(to).drainTimeoutMs - resolvePolicy(from).drainTimeoutMs;
  for (const record of attempt.registrations) if (record.drainUntilMs) record.drainUntilMs += shiftMs;
}
