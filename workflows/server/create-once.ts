// OpenStack has no idempotency key, so a create is the one call that is never simply sent again.
import { ActivityFailure, isCancellation, TimeoutFailure } from '@temporalio/workflow';
import type { CreateActivities, CreateOutcome } from '../../activities/index.js';
import type { PartKind } from '../../model/parts.js';
import type { Policy } from '../../model/policy.js';
import { strangerWarning } from '../../model/stranger.js';
import type { ResourceKind } from '../../model/template.js';
import type { StampedResource } from '../../protocol/stamp.js';
import { cancelWhen, createActivities } from '../runtime/activities.js';
import { assign } from '../runtime/assign.js';
import { causeOf, Interrupted } from '../runtime/failures.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { recordLostCreate, resolveLostCreate } from './lost-create.js';
import { cloudOutranksHistory, startOverFrom } from './newer-server.js';
import { stampOf, type Attempt, type CreateRecord, type ServerContext } from './state.js';
import { warn } from './warnings.js';

type Send = (activities: CreateActivities, sendByMs: number) => Promise<CreateOutcome>;
type CreateRequest = Omit<Parameters<CreateActivities['createBootVolume']>[0], 'sendByMs'>;
/** The create never left Temporal's queue: no worker took it in time, or it was no longer wanted. */
type Unsent = { outcome: 'queued'; sinceMs: number } | { outcome: 'cancelled' };

/** A shorter wait in the creates' queue is ordinary, and is not shown. */
const LONG_QUEUE_WAIT_MS = 15_000;

/** How long a create may wait to be sent. A longer window queues less often, but leaves a lost create open for longer. */
function sendWindowMs({ settleMs }: Policy): number {
  return Math.min(30_000, Math.max(4000, settleMs / 2));
}

/** The longest time for which the outcome of a create can be unknown. */
export function longestLostCreateMs(policy: Policy): number {
  return sendWindowMs(policy) + policy.settleMs;
}

/** What the creates of the boot volume and of the server both take. */
export function createRequestOf(server: ServerContext, attempt: Attempt): CreateRequest {
  const { resolved, choice } = attempt;
  if (!resolved || !choice) throw new Error('A create came before its reservation');
  return { pin: server.pin, stamp: stampOf(server, attempt), template: server.spec.server, plan: resolved, choice };
}

/** Returns once the attempt has its cloud resource of this kind. A create is sent again only if it surely made nothing. */
export async function createOnce(
  server: ServerContext,
  attempt: Attempt,
  kind: ResourceKind,
  send: Send,
): Promise<CreateRecord & { id: string; createdAtMs: number }> {
  const { progress, retries } = server;
  const record = (attempt.created[kind] ??= {});
  for (;;) {
    await resolveLostCreate(server, attempt, kind);
    if (record.id) return { ...record, id: record.id, createdAtMs: (record.createdAtMs ??= Date.now()) };

    const result = await sendWhenTaken(server, kind, send);
    if (result.outcome === 'accepted') {
      retries.clearFailedCall();
      assign(record, { id: result.id, cloudTimeMs: result.cloudTimeMs });
      progress.addEvent(`Created ${kind} ${result.id}.`);
      if (result.strangerId) warn(server, strangerWarning(server.spec, result.strangerId));
    } else if (result.outcome === 'unknown') {
      retries.clearFailedCall();
      recordLostCreate(server, record, kind, result);
    } else if (result.outcome === 'refused') {
      if (result.existing && cloudOutranksHistory()) {
        retries.clearFailedCall();
        await takeExistingServer(server, attempt, result.existing);
      } else await server.waitToRetry(result.cause);
    }
  }
}

/** Queues the create again each time that no worker has taken it in time. */
export async function sendWhenTaken(
  server: ServerContext,
  kind: ResourceKind | PartKind,
  send: Send,
): Promise<CreateOutcome | Unsent> {
  let queuedSinceMs: number | undefined;
  for (;;) {
    const result = await sendOnce(server, kind, send);
    if (result.outcome !== 'queued') {
      server.progress.clearProblem('WaitingForTurn');
      return result;
    }
    showLongQueueWait(server, (queuedSinceMs ??= result.sinceMs));
  }
}

async function sendOnce(
  server: ServerContext,
  kind: ResourceKind | PartKind,
  send: Send,
): Promise<CreateOutcome | Unsent> {
  const summary = `Create the ${kind}`;
  await server.waitWhilePaused(summary);
  const windowMs = sendWindowMs(server.policy);
  const sendByMs = Date.now() + windowMs;
  try {
    return await cancelWhen(
      () => server.interrupted || server.intent.paused,
      () => send(createActivities(summary, windowMs * 0.75, server.pin.cloud), sendByMs),
    );
  } catch (error) {
    const timeout = error instanceof ActivityFailure && error.cause instanceof TimeoutFailure ? error.cause : undefined;
    if (isCancellation(error)) return { outcome: 'cancelled' };
    if (timeout?.timeoutType === 'SCHEDULE_TO_START') return { outcome: 'queued', sinceMs: sendByMs - windowMs };
    return { outcome: 'unknown', cause: causeOf(error), sentByMs: sendByMs };
  }
}

function showLongQueueWait({ progress }: ServerContext, sinceMs: number): void {
  // The last attempt's problem says more, and stays in view.
  if (progress.problem || Date.now() - sinceMs < LONG_QUEUE_WAIT_MS || !patchedInFormat2('show-queue-wait')) return;
  const message = "Waiting for a turn behind other creates, as every worker's --max-creates are in use.";
  progress.setPhase('Provisioning', { reason: 'WaitingForTurn', message });
}

/** The server is either this attempt's own lost create, which has arrived after all, or newer than the history. */
async function takeExistingServer(server: ServerContext, attempt: Attempt, existing: StampedResource): Promise<void> {
  const record = attempt.created.server;
  if (record?.mayHaveTwin && existing.stamp.attempt === attempt.id) {
    record.id = existing.id;
    return server.progress.addEvent(`Found server ${existing.id}.`);
  }
  await startOverFrom(server, existing);
  throw new Interrupted();
}
