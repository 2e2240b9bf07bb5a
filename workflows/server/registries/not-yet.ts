// Waiting for a registry that has answered "not yet".
import type { Answer, Question } from '../../../activities/index.js';
import { formatDuration } from '../../../model/duration.js';
import { AttemptFailed } from '../../runtime/failures.js';
import type { Attempt, RegistrationRecord, ServerContext } from '../state.js';
import { registryCallOf } from './call.js';

/** News of a wait is taken at most once in this share of its length so far, so that a wait of any length adds few events. */
const QUIET_SHARE = 0.25;

/** Gives the registry's acceptance, or fails the attempt at `policy.registerTimeout`. */
export async function awaitRegistration(
  server: ServerContext,
  attempt: Attempt,
  record: RegistrationRecord,
  first: Answer,
): Promise<Answer> {
  const sinceMs = (record.waitingSinceMs ??= Date.now());
  const { registerTimeoutMs } = server.policy;
  const untilMs = sinceMs + registerTimeoutMs;
  let answer = first;
  while (answer.notYetMs !== undefined) {
    record.receipt = answer.receipt ?? record.receipt;
    if (Date.now() >= untilMs) {
      record.waitingSinceMs = undefined;
      const message = `${record.registry} did not accept the server in ${formatDuration(registerTimeoutMs)}.`;
      throw new AttemptFailed({ reason: 'RegistrationTimeout', message, fault: answer.message, remedy: answer.remedy });
    }
    const call = registryCallOf(server, attempt, record);
    answer =
      (await awaitNews(server, { ...call, verb: 'register' }, { last: answer, sinceMs, untilMs })) ??
      (await server.call(`Register with ${record.registry}`, (activities) => activities.registerNode(call)));
  }
  return answer;
}

/** Shows what is awaited, until the registry's answer changes or `untilMs` comes. Gives undefined if it is to be asked afresh. */
export async function awaitNews(
  server: ServerContext,
  question: Question,
  { last, sinceMs, untilMs }: { last: Answer; sinceMs: number; untilMs?: number },
): Promise<Answer | undefined> {
  const { progress } = server;
  const { message = '', remedy } = last;
  const summary = `Wait for ${question.registry} to ${question.verb === 'register' ? 'accept' : 'drain'} it`;
  const quietUntilMs = Date.now() + (Date.now() - sinceMs) * QUIET_SHARE;
  if (message && progress.story.at(-1)?.text !== message)
    progress.addEvent(message, remedy ? 'RegistryWaiting' : undefined);
  progress.setHoldUp(remedy ? { reason: 'RegistryWaiting', message, remedy } : undefined);
  try {
    return await server.poll(summary, message && !remedy ? `${summary}: ${message}` : summary, (activities) =>
      activities.awaitRegistry({ ...question, last, quietUntilMs, untilMs }),
    );
  } finally {
    progress.setHoldUp(undefined);
  }
}
