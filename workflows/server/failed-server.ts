// What happens between a failure and its rollback, so that a person can find out why: the end of the console is saved,
// and with `policy.keepFailed` the server stays for a while.
import { patched } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import type { Spec } from '../../model/spec.js';
import { hasUnknownSecrets } from '../../protocol/console.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import { releaseHold } from '../ledger/holds.js';
import { tryBriefly } from '../runtime/activities.js';
import { ownerOf, type Attempt, type ServerContext } from './state.js';
import { registerNode } from './steps/register-node.js';

/** Few, as each failed member sends its lines to its pool. */
const LINES_SAVED = 30;

export function noteFailedServer({ policy }: ServerContext, attempt: Attempt): void {
  if (attempt.created.server?.id === undefined) return;
  // A wrong no only loses the lines, so this needs no second guard.
  if (attempt.finishedSteps.includes('boot') && patched('save-console')) attempt.needsConsoleRead = true;
  if (policy.keepFailedMs > 0) attempt.keptSinceMs = Date.now();
}

/** One try: a cloud that gives no console must not hold the rollback up. */
export async function saveConsole(server: ServerContext): Promise<void> {
  const { attempt } = server.data;
  const id = attempt?.created.server?.id;
  if (!attempt || id === undefined) throw new Error('There is no server whose console could be read');
  const request = { pin: server.pin, id, owner: ownerOf(server), lines: LINES_SAVED };
  const console = await tryBriefly("Save the end of the server's console", (activities) =>
    activities.readConsole({ ...request, hasUnknownSecrets: hasUnknownSecrets(server.spec.server) }),
  );
  attempt.needsConsoleRead = undefined;
  if (console) server.progress.saveConsole(console);
  else server.progress.addEvent(`The console of server ${id} could not be read.`);
}

export function keptUntilMsOf(server: ServerContext): number | undefined {
  const sinceMs = server.intent.ending ? undefined : server.data.attempt?.keptSinceMs;
  return sinceMs === undefined ? undefined : sinceMs + server.policy.keepFailedMs;
}

export async function keepFailedServer(server: ServerContext): Promise<void> {
  // A delete may have come while the console was read.
  server.restartIfInterrupted();
  const { data, progress, retries } = server;
  const { attempt } = data;
  const untilMs = keptUntilMsOf(server);
  if (!attempt || untilMs === undefined) throw new Error('There is no failed server to keep');
  // The server must get no work meanwhile. The cloud's own usage counts it, so its reservation would count it twice.
  await server.uninterruptible(async () => {
    await registerNode.undo?.(server, attempt);
    if (server.reservation.hold) await releaseHold(server, attempt.id);
  });
  progress.setPhase(retries.backoff?.phase ?? 'Backoff');
  progress.setDoing('Keep the failed server');
  const summary = `Keep the failed server for ${formatDuration(server.policy.keepFailedMs)}`;
  await server.waitUntil(() => attempt.keptSinceMs === undefined, { untilMs, summary });
  attempt.keptSinceMs = undefined;
}

/** A new spec may have mended what failed, unless it changes only keys that no build depends on. */
export function mayMendFailure(previous: Spec, spec: Spec): boolean {
  const restOf = ({ policy, ...rest }: Spec): string =>
    canonicalJson({
      ...rest,
      replicas: undefined,
      labels: undefined,
      protect: undefined,
      policy: { ...policy, keepFailed: undefined },
    });
  return restOf(previous) !== restOf(spec);
}
