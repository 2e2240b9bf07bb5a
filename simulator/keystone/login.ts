import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { timestamp } from '../formats.js';
import type { AnonymousCall } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { created, type Reply } from '../http/reply.js';
import { insert, where, type State } from '../state.js';
import { catalog, type ServiceType } from './catalog.js';
import { DEFAULT_DOMAIN, ROLES, roleView, type ApplicationCredential, type Token, type User } from './records.js';
import { UNAUTHORIZED } from './tokens.js';

const TOKEN_LIFE_MS = 3_600_000;

const idOrName = z.object({ id: z.string().optional(), name: z.string().optional() });
const reference = idOrName.extend({ domain: idOrName.optional() });
const identitySchema = z.object({
  methods: z.array(z.string()),
  password: z.object({ user: reference.extend({ password: z.string() }) }).optional(),
  token: z.object({ id: z.string() }).optional(),
  application_credential: idOrName.extend({ secret: z.string(), user: reference.optional() }).optional(),
});
const scopeSchema = z.object({ project: reference.optional(), system: z.object({ all: z.boolean() }).optional() });
const loginSchema = z.object({ auth: z.object({ identity: identitySchema, scope: scopeSchema.optional() }) });

interface VerifiedIdentity {
  user: User | undefined;
  credential?: ApplicationCredential;
  notAfter?: number;
}

export function login(call: AnonymousCall, services: readonly ServiceType[]): Reply {
  const { state, cloud } = call;
  const { identity, scope } = parse(loginSchema, call.body).auth;
  const { user, credential, notAfter = Infinity } = verifyIdentity(call, identity);
  if (!user?.enabled || notAfter <= cloud.now) throw UNAUTHORIZED;
  if (credential && scope) {
    refuse(401, 'Error authenticating with application credential: Application credentials cannot request a scope.');
  }

  const wanted = credential ? { id: credential.projectId } : scope?.project;
  const project = wanted && lookUp(state.projects, wanted);
  if (wanted && !project?.enabled) throw UNAUTHORIZED;
  const scoped = Boolean(wanted ?? scope?.system);
  const granted = user.grants.filter((grant) => scoped && grant.projectId === project?.id);
  const roles = ROLES.filter((_, rank) => granted.some(({ role }) => ROLES.indexOf(role) <= rank));
  if (scoped && roles.length === 0) throw UNAUTHORIZED;

  for (const old of where(state.tokens, ({ expiresAt }) => expiresAt <= cloud.now)) state.tokens.delete(old.id);
  const token = insert(state.tokens, {
    id: `gAAAAA${randomBytes(48).toString('base64url')}`,
    userId: user.id,
    projectId: project?.id ?? '',
    system: scoped && !project,
    roles,
    methods: identity.methods,
    credentialId: credential?.id,
    issuedAt: cloud.now,
    expiresAt: Math.min(cloud.now + TOKEN_LIFE_MS, notAfter),
    revoked: false,
    cachedUntil: {},
  });
  return { ...created(tokenView(call, token, services)), headers: { 'X-Subject-Token': token.id } };
}

function verifyIdentity({ state }: AnonymousCall, identity: z.infer<typeof identitySchema>): VerifiedIdentity {
  const [method] = identity.methods;
  if (method === 'password' && identity.password) {
    const user = lookUp(state.users, identity.password.user);
    return { user: user?.password === identity.password.user.password ? user : undefined };
  }
  if (method === 'token' && identity.token) {
    const token = state.tokens.get(identity.token.id);
    if (!token || token.revoked) refuse(404, 'Failed to validate token');
    return { user: state.users.get(token.userId), notAfter: token.expiresAt };
  }
  if (method === 'application_credential' && identity.application_credential) {
    const credential = findCredential(state, identity.application_credential);
    if (credential?.secret !== identity.application_credential.secret) throw UNAUTHORIZED;
    return { user: state.users.get(credential.userId), credential, notAfter: credential.expiresAt };
  }
  throw UNAUTHORIZED;
}

function findCredential(
  state: State,
  { id, name, user }: z.infer<typeof idOrName> & { user?: z.infer<typeof reference> },
): ApplicationCredential | undefined {
  if (id) return state.credentials.get(id) ?? refuse(404, `Could not find Application Credential: ${id}.`);
  const owner = user && lookUp(state.users, user);
  return where(state.credentials, (credential) => credential.userId === owner?.id && credential.name === name)[0];
}

function lookUp<Row extends { name: string }>(
  table: Map<string, Row>,
  { id, name, domain }: z.infer<typeof reference>,
): Row | undefined {
  if (id) return table.get(id);
  if (!domain) refuse(400, "Invalid input for field/attribute domain. 'domain' is a required property");
  if ((domain.id ?? domain.name?.toLowerCase()) !== DEFAULT_DOMAIN.id) return undefined;
  return where(table, (row) => row.name === name)[0];
}

export function tokenView({ state, origin }: AnonymousCall, token: Token, services: readonly ServiceType[]): object {
  const project = state.projects.get(token.projectId);
  const credential = state.credentials.get(token.credentialId ?? '');
  // Keystone omits the time zone when the token expires together with its application credential.
  const zone = credential?.expiresAt === token.expiresAt ? '' : '.000000Z';
  return {
    token: {
      methods: token.methods,
      user: { id: token.userId, name: state.users.get(token.userId)?.name, domain: DEFAULT_DOMAIN },
      issued_at: timestamp(token.issuedAt, '.000000Z'),
      expires_at: timestamp(token.expiresAt, zone),
      ...(project && { project: { id: project.id, name: project.name, domain: DEFAULT_DOMAIN } }),
      ...(token.system && { system: { all: true } }),
      ...(credential && { application_credential: { id: credential.id, name: credential.name, restricted: true } }),
      ...(token.roles.length > 0 && {
        roles: token.roles.map(roleView),
        catalog: catalog(origin, token.projectId, services),
      }),
    },
  };
}
