// How an attempt begins, and the three ways in which it comes to be rolled back: it fails, it is unwanted, or it is replaced.
import { uuid4 } from '@temporalio/workflow';
import { hasParts } from '../../model/parts.js';
import type { Cause } from '../../model/reasons.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { AttemptFailed } from '../runtime/failures.js';
import { avoidChoice } from './choices.js';
import { noteFailedServer } from './failed-server.js';
import { endMemberAttempt } from './member.js';
import { listAndAdoptParts } from './parts/survey.js';
import { resolveNames } from './resolve-names.js';
import type { Attempt, ServerContext } from './state.js';

export function newAttempt(server: ServerContext): Attempt {
  const id = uuid4().replaceAll('-', '').slice(-16);
  return { id, template: templateFingerprint(server.spec.server), finishedSteps: [], created: {}, registrations: [] };
}

/** Marks the attempt for rollback, unless its server is protected. A protected server stays, and shows as Degraded. */
export function recordFailedAttempt(server: ServerContext, cause: Cause): void {
  const { data, retries } = server;
  const { attempt, member, avoided } = data;
  if (attempt?.isToBeReplaced && !attempt.needsRollback) {
    // Otherwise the server would be destroyed whenever the fault passes, perhaps days later.
    attempt.isToBeReplaced = undefined;
    server.progress.addEvent('The replacement is called off, as no new server could be built. Ask again later.');
  }
  if (!attempt || attempt.protected) return retries.recordFailedAttempt(cause, { phase: attempt && 'Degraded' });
  attempt.needsRollback = true;
  noteFailedServer(server, attempt);
  if (member) data.failure = cause;
  const delayMs = avoidChoice(avoided, attempt.resolved, attempt.choice?.label, cause, Date.now());
  retries.recordFailedAttempt(cause, { delayMs, last: member !== undefined });
}

/** An unprotected attempt is dropped for a new template, and for a pause that finds it with nothing but a reservation. */
export function isUnwanted({ spec, intent }: ServerContext, attempt: Attempt): boolean {
  if (attempt.protected) return false;
  return attempt.template !== templateFingerprint(spec.server) || (intent.paused && !hasTouchedCloud(attempt));
}

export function dropAttemptIfUnwanted(server: ServerContext): void {
  const { attempt } = server.data;
  if (attempt && isUnwanted(server, attempt)) attempt.needsRollback = true;
}

function hasTouchedCloud({ created }: Attempt): boolean {
  return Object.values(created).some(
    ({ id, lostCreateUntilMs }) => id !== undefined || lostCreateUntilMs !== undefined,
  );
}

export function requireConsentToReplace({ data }: ServerContext): never {
  const message = `Server ${data.attempt?.created.server?.id} was built from a different spec.`;
  throw new AttemptFailed({ reason: 'ReplaceRequired', message });
}

/** Marks an outdated server for rollback, but only once the new template is known to resolve, and to suit the parts. */
export async function replaceServer(server: ServerContext): Promise<void> {
  const { attempt } = server.data;
  if (!attempt) throw new Error('There is no server to replace');
  await resolveNames(server);
  const { server: template } = server.spec;
  if (hasParts(template)) await listAndAdoptParts(server, { template, forBuild: true });
  await server.waitWhilePaused('Replace the server');
  server.progress.addEvent(`Replacing server ${attempt.created.server?.id}.`);
  attempt.needsRollback = true;
}

/** For an attempt whose steps have all been undone. */
export function forgetAttempt(server: ServerContext): void {
  const { data } = server;
  data.attempt = data.unhealthy = data.nudge = data.nudgeIsUrgent = data.namesakes = undefined;
  if (data.member) endMemberAttempt(server, data.member);
}
