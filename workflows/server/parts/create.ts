// Makes the stable parts that a name lacks, each of them once.
import type { PartEntry } from '../../../protocol/parts.js';
import { sendWhenTaken } from '../create-once.js';
import { endLostCreate, giveLostCreateTime, recordLostCreate } from '../lost-create.js';
import { stampOf, type Attempt, type ServerContext } from '../state.js';
import { notePartMadeBy } from './newer.js';
import { listParts, partsOf } from './survey.js';

/** Sends one create, and returns when its outcome is known. Gives true if it made the part. */
export async function createPart(server: ServerContext, attempt: Attempt, entry: PartEntry): Promise<boolean> {
  const { kind } = entry;
  const parts = partsOf(server);
  const request = {
    ...entry,
    pin: server.pin,
    stamp: stampOf(server, attempt),
    template: server.spec.server,
    zone: attempt.choice?.zone,
    securityGroupIds: attempt.resolved?.securityGroupIds,
  };
  const result = await sendWhenTaken(server, kind, (activities, sendByMs) =>
    activities.createPart({ ...request, sendByMs }),
  );
  if (result.outcome === 'accepted') {
    server.retries.clearFailedCall();
    parts.known.push({ kind, id: result.id });
    notePartMadeBy(server, result.cloudTimeMs ?? Date.now());
    server.progress.addEvent(`Created ${kind} ${result.id}.`);
  } else if (result.outcome === 'unknown') {
    server.retries.clearFailedCall();
    parts.lostCreate = { kind };
    recordLostCreate(server, parts.lostCreate, kind, result);
    await resolveLostPart(server);
  } else if (result.outcome === 'refused') await server.waitToRetry(result.cause);
  return result.outcome === 'accepted';
}

/** Returns when no create of a part is lost: the part has shown up, or has had its time to. */
export async function resolveLostPart(server: ServerContext): Promise<void> {
  const { parts } = server.data;
  for (let lists = 1; parts?.lostCreate; lists++) {
    const { kind, lostCreateUntilMs = 0 } = parts.lostCreate;
    const listBeganAtMs = Date.now();
    const { unused: all } = await listParts(server);
    const found = all.find((part) => part.kind === kind && !parts.known.some(({ id }) => id === part.id));
    if (!found && listBeganAtMs < lostCreateUntilMs) {
      await giveLostCreateTime(server, lists, lostCreateUntilMs);
      continue;
    }
    if (found) parts.known.push({ kind, id: found.id });
    notePartMadeBy(server, Math.min(found?.createdAtMs ?? Infinity, lostCreateUntilMs));
    parts.lostCreate = undefined;
    endLostCreate(server, kind, found?.id);
  }
}
