// OpenStack has no idempotency key, so a create is never retried blindly. A create activity does not throw: it reports
// whether its request was accepted, was refused, or is lost, and the workflow decides what follows.
import type { Cause } from '../../model/reasons.js';
import type { ServerTemplate } from '../../model/spec.js';
import { AuthError, CloudError, HttpError, NetworkError, type Cloud } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { Stamp, StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { CallLimiter } from '../support/call-limiter.js';
import { activityNow } from '../support/clock.js';
import { classify, faultDetails, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { memoize } from '../support/memoize.js';

/**
 * A cloud that has answered none of its creates for this long is sent no more of them,
 * and those that hang no longer take up the worker's slots.
 */
export const CREATE_OVERDUE_MS = 10_000;

export interface CreateRequest {
  pin: Pin;
  stamp: Stamp;
  template: ServerTemplate;
  /** After this time the workflow may assume that the create was never sent, so it must not be sent any later. */
  sendByMs: number;
}

export interface ResolvedCreateRequest extends CreateRequest {
  /** The template with its names resolved. This has nothing to do with `muster plan`. */
  plan: ResolvedTemplate;
  choice: Choice;
}

export type CreateOutcome =
  /** `strangerId` is that of a server with the same name and no stamp. */
  | { outcome: 'accepted'; id: string; cloudTimeMs?: number; strangerId?: string }
  /** Nothing was created. With `existing`, nothing was sent, because the cloud already has this owner's server. */
  | { outcome: 'refused'; cause: Cause; existing?: StampedResource }
  /** A lost create. If the request was sent at all, it was sent by `sentByMs`. */
  | { outcome: 'unknown'; cause: Cause; sentByMs: number };

/** Sends the one request that creates the resource. */
export type Send = (cloud: Cloud) => Promise<{ id: string; cloudTimeMs?: number }>;

/** The parts of a create that differ by kind of cloud resource. */
interface Create {
  /**
   * Does all that can be done beforehand, including the login, so that only `send` can have an unknown outcome.
   * Returns `existing` instead if the owner has a server already.
   */
  prepare(cloud: Cloud): Promise<{ send: Send } | { existing: StampedResource }>;
  /** Finds the cause of a refusal that is final. */
  explainRefusal(error: HttpError, cloud: Cloud): Cause | Promise<Cause>;
}

/** By the name of the cloud. */
const limitersOf = memoize<ActivityContext, Map<string, CallLimiter>>(() => new Map());

export function sendOnce(context: ActivityContext, request: CreateRequest, create: Create): Promise<CreateOutcome> {
  const { cloud } = request.pin;
  const limiters = limitersOf(context);
  const limiter =
    limiters.get(cloud) ?? new CallLimiter(context.options.maxCreates, CREATE_OVERDUE_MS, `creates in cloud ${cloud}`);
  limiters.set(cloud, limiter);
  return limiter
    .run(() => prepareAndSend(context, request, create))
    .catch((error: unknown) => ({ outcome: 'refused', cause: classify(error) }));
}

/** Throws only if nothing was created. */
async function prepareAndSend(
  context: ActivityContext,
  { pin, sendByMs }: CreateRequest,
  create: Create,
): Promise<CreateOutcome> {
  const cloud = await context.open(pin);
  const prepared = await create.prepare(cloud);
  if ('existing' in prepared) {
    const { existing } = prepared;
    const message = `Server ${existing.id} exists already, although this workflow has no record of it.`;
    return { outcome: 'refused', cause: { reason: 'HistoryOutdated', message }, existing };
  }
  try {
    const { id, cloudTimeMs } = await prepared.send(cloudForWrite(cloud, sendByMs));
    return { outcome: 'accepted', id, cloudTimeMs };
  } catch (error) {
    // Takes the later of two clocks, so that a clock that is behind cannot shorten the wait for a lost create.
    const sentByMs = Math.min(Math.max(Date.now(), activityNow()), sendByMs);
    if (!isRefusal(error)) return { outcome: 'unknown', cause: classify(error), sentByMs };
    const final = isServiceError(error, 400, 403, 404, 409, 413) && !error.retryAfterMs;
    return { outcome: 'refused', cause: final ? await create.explainRefusal(error, cloud) : classify(error) };
  }
}

/** Whether the request certainly created nothing. A proxy may have passed a request on before answering 408 or 499. */
function isRefusal(error: unknown): boolean {
  if (!(error instanceof CloudError)) return false;
  if (!error.sent || error instanceof AuthError) return true;
  // An error from Keystone here is a failed login, which followed a 401 to the create.
  if ((error instanceof HttpError || error instanceof NetworkError) && error.service === 'identity') return true;
  return error instanceof HttpError && error.status >= 400 && error.status < 499 && error.status !== 408;
}

export function refusalCause(error: HttpError, message: string, reason: Cause['reason']): Cause {
  return { reason, message, ...faultDetails(error) };
}
