import { z } from 'zod';
import { credentialSecret, type KeystoneAuth } from '../config/auth.js';
import { AuthError, type HttpError } from '../errors.js';
import type { Transport } from '../http/transport.js';
import { optionalText, optionalTime } from '../services/fields.js';
import { catalogSchema, type CatalogEntry } from './catalog.js';

export interface Token {
  value: string;
  /** By our clock. */
  expiresAtMs: number;
  project?: { id: string; name?: string };
  roles?: string[];
  catalog: CatalogEntry[];
}

const tokenSchema = z.object({
  expires_at: optionalTime,
  project: z.object({ id: z.string(), name: optionalText }).nullish(),
  roles: z.array(z.object({ name: z.string() })).nullish(),
  catalog: catalogSchema,
});

const REMEDIES: Record<KeystoneAuth['type'], string> = {
  password: 'Check the user name, the password, the project and their domains.',
  application_credential: 'Check the application credential. If it has expired or was deleted, create a new one.',
  token: 'A token cannot be renewed past its expiry. Supply a new one, or use an application credential.',
};

export async function logIn(transport: Transport, cloud: string, auth: KeystoneAuth): Promise<Token> {
  const reply = await transport.send({
    service: 'identity',
    method: 'POST',
    path: '/auth/tokens',
    url: `${auth.url}/auth/tokens`,
    body: { auth: { identity: { methods: [auth.type], [auth.type]: credentialsOf(auth) }, scope: auth.scope } },
    confidential: [credentialSecret(auth)],
  });
  if (!reply.ok) throw loginError(reply.toError(), cloud, auth);
  const { expires_at: expiresAt, project, roles, catalog } = reply.parse(tokenSchema, 'token');
  const value = reply.header('x-subject-token');
  if (!value) throw reply.unusable('it has no X-Subject-Token header');
  // Measured on the cloud's clock, in case our clock is wrong. The Date header drops fractions of a second.
  const lifetimeMs = expiresAt ? Date.parse(expiresAt) - (reply.cloudTimeMs + 1000) : Infinity;
  return {
    value,
    expiresAtMs: Date.now() + lifetimeMs,
    project: project ?? undefined,
    roles: roles?.map(({ name }) => name),
    catalog,
  };
}

function credentialsOf(auth: KeystoneAuth): object {
  switch (auth.type) {
    case 'password':
      return { user: { ...auth.user, password: auth.password } };
    case 'token':
      return { id: auth.token };
    case 'application_credential':
      return { ...auth.credential, secret: auth.secret };
  }
}

/** A deleted application credential is a 404, which must never pass for a missing resource. */
function loginError(error: HttpError, cloud: string, auth: KeystoneAuth): Error {
  if (error.status >= 500 || error.status === 408 || error.status === 429) return error;
  const fromKeystone = error.native || error.status === 401;
  return new AuthError(
    `The login to cloud "${cloud}" was refused with ${error.status}: ${error.detail}`,
    fromKeystone ? REMEDIES[auth.type] : `Check auth_url: what answers at ${auth.url} does not look like Keystone v3.`,
    error.requestId,
  );
}
