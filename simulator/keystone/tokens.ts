import type { ApiName } from '../services.js';
import { header, type AnonymousCall } from '../http/api.js';
import { MiddlewareError, HttpError, identityError } from '../http/errors.js';
import { where, type State } from '../state.js';
import type { Token } from './records.js';

/** How long a service caches a valid token. A revoked token keeps working at that service until then. */
const CACHE_MS = 300_000;

export const UNAUTHORIZED = new HttpError(401, 'The request you have made requires authentication.');

/** The request's token, if `service` accepts it. Nova forwards the token, and each service checks it again. */
export function acceptedToken(call: AnonymousCall, service: ApiName): Token | undefined {
  const { cloud, state } = call;
  const token = state.tokens.get(header(call, 'X-Auth-Token') ?? '');
  if (!token || token.expiresAt <= cloud.now) return undefined;
  if ((token.cachedUntil[service] ?? 0) > cloud.now) return token;
  if (cloud.isStopped('keystone')) {
    const error = new HttpError(503, 'The Keystone service is temporarily unavailable.');
    throw new MiddlewareError({ status: 503, body: identityError(error) });
  }
  if (token.revoked) return undefined;
  if (service !== 'keystone') token.cachedUntil[service] = cloud.now + CACHE_MS;
  return token;
}

export function authenticate(call: AnonymousCall, service: ApiName): Token {
  const token = acceptedToken(call, service);
  if (token) return token;
  const headers = { 'WWW-Authenticate': `Keystone uri="${call.origin}/identity/v3"` };
  throw new MiddlewareError({ status: 401, body: identityError(UNAUTHORIZED), headers });
}

export function revokeTokens(state: State, test: (token: Token) => boolean): void {
  for (const token of where(state.tokens, test)) token.revoked = true;
}
