import { header, type Api, type Call, type AnonymousCall } from '../http/api.js';
import { identityError, refuse } from '../http/errors.js';
import { NO_CONTENT, ok } from '../http/reply.js';
import { accountRoutes, forbid } from './accounts.js';
import type { ServiceType } from './catalog.js';
import { changePassword, credentialRoutes } from './credentials.js';
import { login, tokenView } from './login.js';
import { isAdmin, type Token } from './records.js';

function version({ root }: AnonymousCall): object {
  return { id: 'v3.14', status: 'stable', links: [{ rel: 'self', href: `${root}/v3/` }] };
}

function subjectToken(call: Call, action: string): Token {
  const token = call.state.tokens.get(header(call, 'X-Subject-Token') ?? '');
  if (!token || token.revoked || token.expiresAt <= call.cloud.now) refuse(404, 'Failed to validate token');
  if (token.userId !== call.caller.userId && !isAdmin(call.caller)) forbid(action);
  return token;
}

/** `services` are the service types that the catalog lists. */
export function keystoneApi(services: readonly ServiceType[]): Api {
  return {
    name: 'keystone',
    prefix: '/identity',
    errorBody: identityError,
    anonymousRoutes: {
      'GET /': (call) => ({ status: 300, body: { versions: { values: [version(call)] } } }),
      'GET /v3': (call) => ok({ version: version(call) }),
      'POST /v3/auth/tokens': (call) => login(call, services),
      'POST /v3/users/:id/password': changePassword,
    },
    routes: {
      'GET /v3/auth/tokens': (call) => ok(tokenView(call, subjectToken(call, 'validate_token'), services)),
      'DELETE /v3/auth/tokens': (call) => {
        subjectToken(call, 'revoke_token').revoked = true;
        return NO_CONTENT;
      },
      ...accountRoutes,
      ...credentialRoutes,
    },
  };
}
