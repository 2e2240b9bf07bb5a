// Taking a server out of a registry, which may drain it first.
import type { Answer, DeregisterCall } from '../../../activities/index.js';
import { serverStays, type LeaveReason } from '../../../model/template.js';
import { assign } from '../../runtime/assign.js';
import type { Attempt, RegistrationRecord, ServerContext } from '../state.js';
import { registryCallOf } from './call.js';
import { addCleanUp } from './clean-up.js';
import { isLeaving } from './leaving.js';
import { awaitNews } from './not-yet.js';

/** A registry may answer "not yet" so that the node can drain. Its driver decides what `drainTimeout` means. */
export async function deregister(
  server: ServerContext,
  attempt: Attempt,
  record: RegistrationRecord,
  reason: LeaveReason,
): Promise<void> {
  const { registry } = record;
  const firstUntilMs = (record.drainUntilMs ??= Date.now() + server.policy.drainTimeoutMs);
  const untilMs = (): number => record.drainUntilMs ?? firstUntilMs;
  assign(record, { done: false, waitingSinceMs: undefined });
  const callNow = (): DeregisterCall => {
    const overdue = Date.now() >= untilMs();
    const forced = overdue && server.spec.policy?.drainTimeout !== undefined;
    return { ...registryCallOf(server, attempt, record), overdue, forced, reason };
  };

  let answer: Answer | undefined;
  for (;;) {
    answer ??= await server.call(`Deregister from ${registry}`, (activities) => activities.deregisterNode(callNow()));
    if (answer.notYetMs === undefined) return recordDeparture(server, attempt, record, answer);
    if (answer.mayPoll) {
      if (!serverStays(reason) && isLeaving(server, attempt)) attempt.draining = true;
      const call = callNow();
      const sinceMs = untilMs() - server.policy.drainTimeoutMs;
      const wait = { last: answer, sinceMs, untilMs: call.overdue ? undefined : untilMs() };
      answer = await awaitNews(server, { ...call, verb: 'deregister' }, wait);
    } else {
      // Workers of the first release have no `awaitRegistry`.
      const summary = `Wait for ${registry} to drain it`;
      server.progress.setDoing(summary);
      await server.waitUntil(() => false, { untilMs: Math.min(untilMs(), Date.now() + answer.notYetMs), summary });
      answer = undefined;
    }
  }
}

function recordDeparture(
  { progress }: ServerContext,
  attempt: Attempt,
  record: RegistrationRecord,
  answer: Answer,
): void {
  const { registry, options, receipt } = record;
  const { leftover, message, hasAfterDelete } = answer;
  // A registry that has failed until the deadline gets no second one.
  if (hasAfterDelete) addCleanUp(attempt, { registry, options, receipt, untilMs: leftover && Date.now() });
  if (!leftover) return progress.addEvent(`Deregistered from ${registry}.${message ? ` ${message}` : ''}`);
  progress.addLeftover(leftover);
  progress.addEvent(`Left registered with ${registry}: ${leftover.note}`);
}
