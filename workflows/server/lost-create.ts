// A lost create got no clear answer, so it may or may not have made something. Its stamp is looked for until `settle` has passed.
import type { PartKind } from '../../model/parts.js';
import type { Cause } from '../../model/reasons.js';
import type { ResourceKind } from '../../model/template.js';
import { assign } from '../runtime/assign.js';
import { isoTime } from '../runtime/failures.js';
import { ownerOf, type Attempt, type CreateRecord, type ServerContext } from './state.js';

/** After the workflow has given up a lost create, the audit watches for it for the longer of these. */
const SHORTEST_WATCH_MS = 10 * 60_000;
const WATCH_IN_SETTLE_TIMES = 30;

export function recordLostCreate(
  { retries, policy }: ServerContext,
  record: Pick<CreateRecord, 'lostCreateUntilMs'>,
  kind: ResourceKind | PartKind,
  { cause, sentByMs }: { cause: Cause; sentByMs: number },
): void {
  record.lostCreateUntilMs = sentByMs + policy.settleMs;
  const remedy = `Nothing to do: it is looked for until ${isoTime(record.lostCreateUntilMs)}, and only then sent again.`;
  const message = `It is not known whether the ${kind} was created. ${cause.message}`;
  retries.recordLostCreate({ ...cause, message, remedy }, record.lostCreateUntilMs);
}

/** Returns when the attempt has no lost create of this kind: the cloud resource has shown up, or has had its time to. */
export async function resolveLostCreate(server: ServerContext, attempt: Attempt, kind: ResourceKind): Promise<void> {
  const record = attempt.created[kind];
  for (let lists = 1; record?.lostCreateUntilMs !== undefined; lists++) {
    const listBeganAtMs = Date.now();
    const owned = await server.call(`Look for the ${kind}`, (activities) =>
      activities.findOwned(server.pin, [kind], ownerOf(server)),
    );
    const found = owned.find(({ stamp }) => stamp.attempt === attempt.id);
    if (!found && listBeganAtMs < record.lostCreateUntilMs) {
      await giveLostCreateTime(server, lists, record.lostCreateUntilMs);
      continue;
    }
    if (!found) await askAuditToWatch(server, attempt, kind);
    assign(record, { id: found?.id, lostCreateUntilMs: undefined, mayHaveTwin: record.mayHaveTwin || !found });
    endLostCreate(server, kind, found?.id);
  }
}

/** The pause after this many lists that have not shown the result. */
export function giveLostCreateTime(server: ServerContext, lists: number, lostCreateUntilMs: number): Promise<void> {
  const untilMs = Math.min(lostCreateUntilMs, Date.now() + Math.min(lists, 10) * 1000);
  return server.waitUntil(() => false, { untilMs, summary: 'Give the lost create time to show' });
}

export function endLostCreate(
  { progress }: ServerContext,
  kind: ResourceKind | PartKind,
  foundId: string | undefined,
): void {
  progress.addEvent(foundId ? `Found ${kind} ${foundId}.` : `No ${kind} showed up; audit watches for a late one.`);
  // The lost answer is no longer the problem. If the next answer is lost too, that is shown afresh.
  progress.clearProblem('CloudUnavailable');
  progress.clearProblem('WorkerLost');
}

function askAuditToWatch(server: ServerContext, attempt: Attempt, kind: ResourceKind): Promise<void> {
  const watchUntilMs = Date.now() + Math.max(SHORTEST_WATCH_MS, WATCH_IN_SETTLE_TIMES * server.policy.settleMs);
  const lostCreate = { pin: server.pin, kind, attempt: attempt.id, watchUntilMs };
  return server.call('Ask audit to watch for it', (activities) => activities.watchLostCreate(lostCreate), 'local');
}
