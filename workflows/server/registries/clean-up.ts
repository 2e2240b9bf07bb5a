// What registries do once a server is gone: withdraw what they prepared for it, and forget it.
import { canonicalJson } from '../../../protocol/fingerprint.js';
import { assign } from '../../runtime/assign.js';
import type { Attempt, CleanUp, ServerContext } from '../state.js';
import { registryCallOf } from './call.js';
import { leaveReasonOf } from './leaving.js';

export function addCleanUp(attempt: Attempt, added: CleanUp): void {
  const keyOf = ({ registry, options }: CleanUp): string => canonicalJson([registry, options]);
  const known = (attempt.cleanUps ??= []).find((each) => keyOf(each) === keyOf(added));
  if (known) assign(known, added);
  else attempt.cleanUps.push(added);
}

/** A registry that keeps failing holds this up for `policy.drainTimeout`, and is then listed as a leftover. */
export async function cleanUp(server: ServerContext, attempt: Attempt): Promise<void> {
  const { progress } = server;
  for (const record of attempt.cleanUps?.toReversed() ?? []) {
    const untilMs = (record.untilMs ??= Date.now() + server.policy.drainTimeoutMs);
    const { registry, prepared } = record;
    const call = { ...registryCallOf(server, attempt, record), reason: leaveReasonOf(server, attempt), prepared };
    const leftover = await server.call(`Clean up in ${registry}`, (activities) =>
      activities.cleanUpRegistration({ ...call, overdue: Date.now() >= untilMs }),
    );
    const isListed = progress.leftovers.some(({ kind, id }) => kind === leftover?.kind && id === leftover.id);
    if (leftover && !isListed) progress.addLeftover(leftover);
    progress.addEvent(leftover ? `Left behind in ${registry}: ${leftover.note}` : `Cleaned up in ${registry}.`);
    attempt.cleanUps?.pop();
  }
}
