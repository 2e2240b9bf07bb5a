import type { ServiceName } from './service-types.js';

/** Any error of this client. No error keeps a request, a body or a cause, which can hold secrets. */
export abstract class CloudError extends Error {
  /** False only when it is certain that the caller's request never left, so that it cannot have had an effect. */
  readonly sent: boolean;

  constructor(message: string, sent: boolean) {
    super(message);
    this.sent = sent;
  }

  /** A copy, because one failed login is shared by callers whose own requests got differently far. */
  withSent(sent: boolean): this {
    const copy = Object.setPrototypeOf(new Error(this.message), Object.getPrototypeOf(this) as object) as this;
    return Object.assign(copy, this, { sent, stack: this.stack });
  }
}

/** The settings are missing or wrong, or ask for something that this cloud does not offer. */
export class ConfigError extends CloudError {
  override readonly name = 'ConfigError';

  constructor(
    message: string,
    readonly remedy: string,
  ) {
    super(message, false);
  }
}

/** Keystone refused the login, or a service refused credentials that were as fresh as they can be. */
export class AuthError extends CloudError {
  override readonly name = 'AuthError';

  constructor(
    message: string,
    readonly remedy: string,
    readonly requestId?: string,
  ) {
    super(message, true);
  }
}

export interface RequestLabel {
  service: ServiceName | 'identity';
  method: string;
  path: string;
}

export interface HttpFailure extends RequestLabel {
  status: number;
  detail: string;
  kind: string | undefined;
  native: boolean;
  requestId: string | undefined;
  retryAfterMs: number | undefined;
}

/** An answer that is not a success. */
export class HttpError extends CloudError implements HttpFailure {
  override readonly name = 'HttpError';
  declare readonly service: RequestLabel['service'];
  declare readonly method: string;
  declare readonly path: string;
  declare readonly status: number;
  /** The cloud's own message, on one short line. */
  declare readonly detail: string;
  /** Such as Nova's `itemNotFound` or Neutron's `OverQuota`. */
  declare readonly kind: string | undefined;
  /** The body had the service's own error shape, so the answer is not from a proxy in front of the service. */
  declare readonly native: boolean;
  declare readonly requestId: string | undefined;
  declare readonly retryAfterMs: number | undefined;

  constructor(failure: HttpFailure) {
    super(`${describe(failure)} answered ${failure.status}: ${failure.detail}`, true);
    Object.assign(this, failure);
  }
}

/** `deadline` is the time set by `Cloud.until`; `bad-response` is a success whose body makes no sense. */
export type NetworkErrorKind = 'timeout' | 'unreachable' | 'dropped' | 'tls' | 'bad-response' | 'deadline';

/** No usable answer. */
export class NetworkError extends CloudError {
  override readonly name = 'NetworkError';
  readonly service: RequestLabel['service'];

  constructor(
    request: RequestLabel,
    readonly kind: NetworkErrorKind,
    problem: string,
    sent: boolean,
  ) {
    super(`${describe(request)} ${problem}`, sent);
    this.service = request.service;
  }
}

function describe({ service, method, path }: RequestLabel): string {
  return `${service}: ${method} ${path}`;
}

/** Awaits what precedes the caller's request, such as a login. On failure, `sent` describes the caller's request. */
export async function beforeRequest<T>(preparation: Promise<T>, sent = false): Promise<T> {
  try {
    return await preparation;
  } catch (error) {
    throw error instanceof CloudError ? error.withSent(sent) : error;
  }
}
