// Taking a server out of a registry, which may drain it first.
import type { Answer, DeregisterCall } from '../../../activities/index.js';
import { BUILT_IN_REGISTRIES } from '../../../model/built-in-registries.js';
import { assign } from '../../runtime/assign.js';
import type { Attempt, RegistrationRecord, ServerContext } from '../state.js';
import { heedsWholeAnswer, registryCallOf } from './call.js';
import { addCleanUp } from './clean-up.js';
import { isLeaving, leaveReasonOf } from './leaving.js';
import { awaitNews } from './not-yet.js';

/**
 * A registry may answer "not yet" so that the node can drain. Its driver decides what `drainTimeout` means.
 * `staying` is given for a server that leaves only this registry.
 */
export async function deregister(
  server: ServerContext,
  attempt: Attempt,
  record: RegistrationRecord,
  staying?: 'changed' | 'unregistered',
): Promise<void> {
  const { registry } = record;
  const firstUntilMs = (record.drainUntilMs ??= Date.now() + server.policy.drainTimeoutMs);
  const untilMs = (): number => record.drainUntilMs ?? firstUntilMs;
  assign(record, { done: false, waitingSinceMs: undefined });
  const noteDraining = (): void => void (attempt.draining ??= (!staying && isLeaving(server, attempt)) || undefined);
  // Kubernetes holds a removal up without limit also when it gives no answer.
  if (registry === BUILT_IN_REGISTRIES.kubernetes) noteDraining();

  const callNow = (): DeregisterCall => {
    const overdue = Date.now() >= untilMs();
    return {
      ...registryCallOf(server, attempt, record),
      reason: staying ?? leaveReasonOf(server, attempt),
      overdue,
      forced: overdue && server.spec.policy?.drainTimeout !== undefined,
      silent: overdue && Date.now() >= (record.answeredAtMs ?? 0) + server.policy.drainTimeoutMs,
    };
  };

  let answer: Answer | undefined;
  for (;;) {
    answer ??= await server.call(`Deregister from ${registry}`, (activities) => activities.deregisterNode(callNow()));
    if (answer.notYetMs === undefined) return recordDeparture(server, attempt, record, answer);
    if (answer.mayPoll && heedsWholeAnswer()) {
      noteDraining();
      record.answeredAtMs = Date.now();
      const call = callNow();
      const sinceMs = untilMs() - server.policy.drainTimeoutMs;
      const wait = { last: answer, sinceMs, untilMs: call.overdue ? undefined : untilMs() };
      answer = await awaitNews(server, { ...call, verb: 'deregister' }, wait);
      // A poll ends at the registry's first failure.
      record.answeredAtMs = Date.now();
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
  if (hasAfterDelete && heedsWholeAnswer())
    addCleanUp(attempt, { registry, options, receipt, untilMs: leftover && Date.now() });
  if (!leftover) return progress.addEvent(`Deregistered from ${registry}.${message ? ` ${message}` : ''}`);
  progress.addLeftover(leftover);
  progress.addEvent(`Left registered with ${registry}: ${leftover.note}`);
}
