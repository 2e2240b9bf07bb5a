import { byRegistrationOrder, registrationsOf } from '../../../model/template.js';
import { canonicalJson } from '../../../protocol/fingerprint.js';
import { assign } from '../../runtime/assign.js';
import { Interrupted } from '../../runtime/failures.js';
import { heedsWholeAnswer, registryCallOf } from '../registries/call.js';
import { beginRegistryChange, finishRegistryChange } from '../registries/change.js';
import { deregister } from '../registries/deregister.js';
import { isLeaving } from '../registries/leaving.js';
import { awaitRegistration } from '../registries/not-yet.js';
import type { Attempt, RegistrationRecord, ServerContext } from '../state.js';
import type { Step } from '../step.js';

/** Registers the server with each registry in turn. It has no `doneAs`, as the registries can change in place. */
export const registerNode: Step = {
  async run(server, attempt) {
    if (server.data.isChangingInPlace) await beginRegistryChange(server, attempt);
    for (const { registry, options } of registrationsOf(server.spec.server)) {
      let record = attempt.registrations.find((candidate) => candidate.registry === registry);
      if (record?.done && canonicalJson(record.options) === canonicalJson(options)) continue;
      const summary = `Register with ${registry}`;
      await server.waitWhilePaused(summary);
      if (!record) attempt.registrations.push((record = { registry, options, done: false }));
      const call = registryCallOf(server, attempt, assign(record, { options, done: false, drainUntilMs: undefined }));
      let answer = await server.call(summary, (activities) => activities.registerNode(call));
      if (answer.notYetMs !== undefined && heedsWholeAnswer()) {
        answer = await awaitRegistration(server, attempt, record, answer);
      }
      const { nodeUuid, receipt, hasHealth } = answer;
      assign(record, { done: true, receipt, hasHealth: hasHealth && heedsWholeAnswer(), waitingSinceMs: undefined });
      attempt.nodeUuid = nodeUuid ?? attempt.nodeUuid;
      server.progress.addEvent(`Registered with ${registry}${nodeUuid ? ` as node ${nodeUuid}` : ''}.`);
    }
    if (server.data.isChangingInPlace) await finishRegistryChange(server, attempt);
  },

  async undo(server, attempt) {
    const isCalledOff = (): boolean => !isLeaving(server, attempt);
    server.interruptPassWhen(isCalledOff);
    for (const record of putInOrder(attempt).toReversed()) {
      await deregister(server, attempt, record);
      attempt.registrations.pop();
    }
    if (isCalledOff()) throw new Interrupted();
    // From here on there is no way back.
    attempt.nodeUuid = attempt.draining = undefined;
  },

  async abandon(server, attempt) {
    if (attempt.draining && attempt.protected) recallDepartures(server, attempt);
    for (const record of putInOrder(attempt).toReversed()) {
      const call = { ...registryCallOf(server, attempt, record), draining: record.drainUntilMs !== undefined };
      const leftover = await server.call(`Leave it with ${record.registry}`, (activities) =>
        activities.abandonRegistration(call),
      );
      if (leftover) server.progress.addLeftover(leftover);
      attempt.registrations.pop();
    }
  },
};

/** A server that is kept in mid-drain goes back into the registries that it has left already. */
function recallDepartures({ spec }: ServerContext, attempt: Attempt): void {
  const left = registrationsOf(spec.server).filter(
    ({ registry }) => !attempt.registrations.some((it) => it.registry === registry),
  );
  attempt.registrations.push(...left.map((each) => ({ ...each, done: false, drainUntilMs: Date.now() })));
  attempt.draining = undefined;
}

/** Records may have been added in any order. Without a server, nothing can have been registered. */
function putInOrder(attempt: Attempt): RegistrationRecord[] {
  if (!attempt.created.server?.id) attempt.registrations = [];
  return attempt.registrations.sort(byRegistrationOrder);
}
