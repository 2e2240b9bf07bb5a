import type { ApiName } from '../cloud.js';
import { header, type OpenCall } from '../http/api.js';
import { FrontError, HttpError, identityError } from '../http/errors.js';
import { where, type State } from '../state.js';
import type { Token } from './records.js';

/** How long a service remembers a good token, and so how long a revoked one goes on working there. */
const CACHE_MS = 300_000;

export const UNAUTHORIZED = new HttpError(401, 'The request you have made requires authentication.');

/** The request's token if `service` would take it. Nova passes it on to other services, which judge for themselves. */
export function acceptedToken(call: OpenCall, service: ApiName): Token | undefined {
  const { cloud, state } = call;
  const token = state.tokens.get(header(call, 'X-Auth-Token') ?? '');
  if (!token || token.expiresAt <= cloud.now) return undefined;
  if ((token.cachedUntil[service] ?? 0) > cloud.now) return token;
  if (cloud.isStopped('keystone')) {
    const error = new HttpError(503, 'The Keystone service is temporarily unavailable.');
    throw new FrontError({ status: 503, body: identityError(error) });
  }
  if (token.revoked) return undefined;
  if (service !== 'keystone') token.cachedUntil[service] = cloud.now + CACHE_MS;
  return token;
}

export function authenticate(call: OpenCall, service: ApiName): Token {
  const token = acceptedToken(call, service);
  if (token) return token;
  const headers = { 'WWW-Authenticate': `Keystone uri="${call.origin}/identity/v3"` };
  throw new FrontError({ status: 401, body: identityError(UNAUTHORIZED), headers });
}

export function revokeTokens(state: State, test: (token: Token) => boolean): void {
  for (const token of where(state.tokens, test)) token.revoked = true;
}
