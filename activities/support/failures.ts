// The one place that sorts what went wrong into reasons.
import { isGrpcServiceError, ServiceError } from '@temporalio/client';
import type { Cause, Reason } from '../../model/reasons.js';
import { AuthError, ConfigError, HttpError, NetworkError } from '../../openstack/index.js';

/** Thrown by an activity that knows the reason itself. */
export class Failure extends Error {
  override readonly cause: Cause;

  constructor(reason: Reason, message: string, details: Omit<Cause, 'reason' | 'message'> = {}) {
    super(message);
    this.cause = { reason, message, ...details };
  }
}

/** The parts of a cloud's error response that go into a cause. */
export function faultDetails({ detail, requestId }: HttpError): Pick<Cause, 'fault' | 'requestId'> {
  return { fault: detail, requestId };
}

/** Whether the service itself answered with one of these statuses, as opposed to Keystone or a proxy. */
export function isServiceError(error: unknown, ...statuses: number[]): error is HttpError {
  return error instanceof HttpError && error.service !== 'identity' && error.native && statuses.includes(error.status);
}

export function classify(error: unknown): Cause {
  if (error instanceof Failure) return error.cause;
  if (error instanceof ConfigError)
    return { reason: 'CloudNotConfigured', message: error.message, remedy: error.remedy };
  if (error instanceof AuthError) {
    return { reason: 'AuthFailed', message: error.message, remedy: error.remedy, requestId: error.requestId };
  }
  if (error instanceof HttpError) return classifyHttpError(error);
  if (error instanceof NetworkError && error.kind === 'deadline') {
    const remedy = "If this lasts, check the worker's load, and that its clock agrees with Temporal's.";
    return { reason: 'WorkerLost', message: 'The worker was too late to send the request, so it did not.', remedy };
  }
  if (error instanceof NetworkError) return { reason: 'CloudUnavailable', message: `${error.message}.` };
  const text = error instanceof Error ? error.message : String(error);
  if (error instanceof ServiceError || isGrpcServiceError(error)) {
    return { reason: 'WorkerLost', message: `The worker's call to Temporal failed: ${text}` };
  }
  return { reason: 'InternalError', message: text };
}

function classifyHttpError(error: HttpError): Cause {
  const { service, method, path, status, retryAfterMs } = error;
  const cause = { message: `${service}: ${method} ${path} answered ${status}.`, ...faultDetails(error) };
  // A read that fails says nothing about what is being built, so it never ends an attempt.
  if (isServiceError(error, 403))
    return { reason: 'Forbidden', ...cause, repeat: method === 'GET' ? 'call' : 'attempt' };
  if (isServiceError(error, 400, 406, 422) && method !== 'GET') return { reason: 'InvalidRequest', ...cause };
  // Older clouds throttle with a 413. Without a time to wait, a 413 means that the request is too large.
  if (status === 413 && method !== 'GET' && !retryAfterMs) return { reason: 'InvalidRequest', ...cause };
  return { reason: 'CloudUnavailable', ...cause, retryAfterMs };
}

/** Thrown by a polling activity, which Temporal then tries again after this long. */
export class NoNews extends Error {
  constructor(
    readonly pauseMs: number,
    message = 'No news yet.',
  ) {
    super(message);
  }
}
