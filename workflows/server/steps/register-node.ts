import type { RegistryCall } from '../../../activities/index.js';
import { registrationsOf } from '../../../model/template.js';
import { canonicalJson } from '../../../protocol/fingerprint.js';
import { assign } from '../../runtime/assign.js';
import { stampOf, type Attempt, type RegistrationRecord, type ServerContext } from '../state.js';
import type { Step } from '../step.js';

/** Registers the server with each registry in turn. It has no `doneAs`, as a registry's options can change in place. */
export const registerNode: Step = {
  async run(server, attempt) {
    for (const { registry, options } of registrationsOf(server.spec.server)) {
      let record = attempt.registrations.find((candidate) => candidate.registry === registry);
      if (record?.done && canonicalJson(record.options) === canonicalJson(options)) continue;
      const summary = `Register with ${registry}`;
      await server.waitWhilePaused(summary);
      if (!record) attempt.registrations.push((record = { registry, options, done: false }));
      const call = registryCallOf(server, attempt, assign(record, { options, done: false }));
      const { nodeUuid, receipt } = await server.call(summary, (activities) => activities.registerNode(call));
      assign(record, { done: true, receipt });
      attempt.nodeUuid = nodeUuid ?? attempt.nodeUuid;
      server.progress.addEvent(`Registered with ${registry}${nodeUuid ? ` as node ${nodeUuid}` : ''}.`);
    }
  },

  async undo(server, attempt) {
    for (const record of attempt.registrations.toReversed()) {
      await deregister(server, attempt, record);
      attempt.registrations.pop();
    }
    attempt.nodeUuid = undefined;
  },

  async abandon(server, attempt) {
    for (const record of attempt.registrations.toReversed()) {
      const call = registryCallOf(server, attempt, record);
      const leftover = await server.call(`Leave it with ${record.registry}`, (activities) =>
        activities.abandonRegistration(call),
      );
      if (leftover) server.progress.addLeftover(leftover);
      attempt.registrations.pop();
    }
  },
};

/** Until `drainTimeout`, a registry may answer "not yet" so that the node can drain. */
async function deregister(server: ServerContext, attempt: Attempt, record: RegistrationRecord): Promise<void> {
  const { progress } = server;
  const { registry } = record;
  const drainUntilMs = (record.drainUntilMs ??= Date.now() + server.policy.drainTimeoutMs);
  for (;;) {
    const call = registryCallOf(server, attempt, record);
    const { notYetMs, leftover } = await server.call(`Deregister from ${registry}`, (activities) =>
      activities.deregisterNode({ ...call, overdue: Date.now() >= drainUntilMs }),
    );
    if (notYetMs === undefined) {
      if (!leftover) return progress.addEvent(`Deregistered from ${registry}.`);
      progress.addLeftover(leftover);
      return progress.addEvent(`Left registered with ${registry}: ${leftover.note}`);
    }
    const summary = `Wait for ${registry} to drain it`;
    progress.setDoing(summary);
    await server.waitUntil(() => false, { untilMs: Math.min(drainUntilMs, Date.now() + notYetMs), summary });
  }
}

function registryCallOf(server: ServerContext, attempt: Attempt, record: RegistrationRecord): RegistryCall {
  const { registry, options, receipt } = record;
  return {
    registry,
    options,
    receipt,
    pin: server.pin,
    stamp: stampOf(server, attempt),
    server: { id: attempt.created.server?.id ?? '', addresses: attempt.addresses ?? [] },
    adopt: server.intent.consent.adopt,
  };
}
