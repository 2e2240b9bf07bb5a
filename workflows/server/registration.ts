import type { RegistryCall } from '../../activities/index.js';
import { registrationsOf } from '../../model/template.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import { stampOf, type Attempt, type Registered, type ServerRun } from './state.js';

function callFor(run: ServerRun, attempt: Attempt, { registry, options, receipt }: Registered): RegistryCall {
  const server = { id: attempt.made.server?.id ?? '', addresses: attempt.addresses ?? [] };
  return {
    registry,
    options,
    receipt,
    pin: run.pin,
    stamp: stampOf(run, attempt),
    server,
    adopt: run.state.consent.adopt,
  };
}

/** Registers with each registry in turn, and again with one whose options changed in place. */
export async function register(run: ServerRun, attempt: Attempt): Promise<void> {
  for (const { registry, options } of registrationsOf(run.spec.server)) {
    let entry = attempt.registered.find((candidate) => candidate.registry === registry);
    if (entry?.done && canonicalJson(entry.options) === canonicalJson(options)) continue;
    await run.checkpoint(`Register with ${registry}`);
    if (!entry) attempt.registered.push((entry = { registry, options, done: false }));
    const call = callFor(run, attempt, Object.assign(entry, { options, done: false }));
    const { nodeUuid, receipt } = await run.call(`Register with ${registry}`, (steps) => steps.registerNode(call));
    Object.assign(entry, { done: true, receipt });
    attempt.nodeUuid = nodeUuid ?? attempt.nodeUuid;
    run.note(`Registered with ${registry}${nodeUuid ? ` as node ${nodeUuid}` : ''}.`);
  }
}

/** A registry may answer "not yet", so that the node can drain, until `drainTimeout`. */
export async function deregister(run: ServerRun, attempt: Attempt): Promise<void> {
  for (let entry = attempt.registered.at(-1); entry; entry = attempt.registered.at(-1)) {
    const call = callFor(run, attempt, entry);
    const drainUntilMs = (entry.drainUntilMs ??= Date.now() + run.policy.drainTimeoutMs);
    const { notYetMs, leftover } = await run.call(`Deregister from ${entry.registry}`, (steps) =>
      steps.deregisterNode({ ...call, overdue: Date.now() >= drainUntilMs }),
    );
    if (notYetMs !== undefined) {
      run.step = `Wait for ${entry.registry} to drain it`;
      await run.wait(() => false, { untilMs: Math.min(drainUntilMs, Date.now() + notYetMs), summary: run.step });
      continue;
    }
    if (leftover) run.keep(leftover);
    run.note(
      leftover ? `Left registered with ${entry.registry}: ${leftover.note}` : `Deregistered from ${entry.registry}.`,
    );
    attempt.registered.pop();
  }
  attempt.nodeUuid = undefined;
}

export async function disownRegistrations(run: ServerRun, attempt: Attempt): Promise<void> {
  for (let entry = attempt.registered.at(-1); entry; entry = attempt.registered.at(-1)) {
    const call = callFor(run, attempt, entry);
    const leftover = await run.call(`Leave it with ${entry.registry}`, (steps) => steps.abandonRegistration(call));
    if (leftover) run.keep(leftover);
    attempt.registered.pop();
  }
}
