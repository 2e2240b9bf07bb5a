import { z } from 'zod';
import { hexId, parseTime, timestamp } from '../formats.js';
import type { AnonymousCall, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { created, NO_CONTENT, type Reply } from '../http/reply.js';
import { insert, where } from '../state.js';
import { forbid } from './accounts.js';
import { isAdmin } from './records.js';
import { revokeTokens, UNAUTHORIZED } from './tokens.js';

const newCredential = z.object({
  application_credential: z.object({
    name: z.string().min(1),
    secret: z.string().default(hexId),
    expires_at: z.string().transform(parseTime).pipe(z.number()).nullish(),
  }),
});
const passwordChange = z.object({ user: z.object({ original_password: z.string(), password: z.string() }) });

/** Needs no token: the old password authenticates the request. */
export function changePassword({ state, body }: AnonymousCall, userId: string): Reply {
  const change = parse(passwordChange, body).user;
  const user = state.users.get(userId);
  if (user?.password !== change.original_password) throw UNAUTHORIZED;
  user.password = change.password;
  revokeTokens(state, (token) => token.userId === userId);
  return NO_CONTENT;
}

export const credentialRoutes: Routes = {
  'POST /v3/users/:user/application_credentials': ({ state, cloud, caller, body }, userId) => {
    if (caller.userId !== userId) forbid('create_application_credential');
    const { name, secret, expires_at: expiry } = parse(newCredential, body).application_credential;
    if (expiry && expiry <= cloud.now) refuse(400, "The 'expires_at' must not be before now.");
    if (where(state.credentials, (other) => other.userId === userId && other.name === name).length > 0) {
      refuse(409, 'Conflict occurred attempting to store application_credential - Duplicate entry.');
    }
    const { projectId } = caller;
    const expiresAt = expiry ?? undefined;
    const { id } = insert(state.credentials, { id: hexId(), name, secret, userId, projectId, expiresAt });
    const expires_at = expiry ? timestamp(expiry, '.000000') : null;
    return created({
      application_credential: { id, name, secret, user_id: userId, project_id: projectId, expires_at },
    });
  },
  'DELETE /v3/users/:user/application_credentials/:id': ({ state, caller }, userId, id) => {
    if (caller.userId !== userId && !isAdmin(caller)) forbid('delete_application_credential');
    if (state.credentials.get(id)?.userId !== userId) refuse(404, `Could not find Application Credential: ${id}.`);
    state.credentials.delete(id);
    revokeTokens(state, (token) => token.credentialId === id);
    return NO_CONTENT;
  },
};
