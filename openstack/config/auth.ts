import type { Settings } from './settings.js';

type Reference = { id: string } | { name: string };
type InDomain = { id: string } | { name: string; domain: Reference };

/** Users, credentials and scopes are in the form that Keystone takes. */
export type KeystoneAuth = { url: string; scope?: object } & (
  | { type: 'password'; user: InDomain; password: string }
  | { type: 'token'; token: string }
  | { type: 'application_credential'; credential: { id: string } | { name: string; user: InDomain }; secret: string }
);

export type Auth =
  | KeystoneAuth
  | { type: 'none' }
  | { type: 'http_basic'; username: string; password: string }
  | { type: 'admin_token'; token: string };

const AUTH_TYPES = new Map<string, Auth['type']>([
  ['password', 'password'],
  ['v3password', 'password'],
  ['token', 'token'],
  ['v3token', 'token'],
  ['v3applicationcredential', 'application_credential'],
  ['none', 'none'],
  ['noauth', 'none'],
  ['http_basic', 'http_basic'],
  ['admin_token', 'admin_token'],
  ['token_endpoint', 'admin_token'],
]);

export function usesKeystone(auth: Auth): auth is KeystoneAuth {
  return 'url' in auth;
}

export function credentialSecret(auth: Auth): string {
  if ('password' in auth) return auth.password;
  if ('token' in auth) return auth.token;
  return 'secret' in auth ? auth.secret : '';
}

/**
 * `variable` reads the environment. The environment fills in a missing secret and nothing else, so that an old
 * openrc file cannot send work to another project.
 */
export function readAuth(settings: Settings, variable: (name: string) => string | undefined): Auth {
  const secret = (key: string) => {
    const name = `OS_${key.toUpperCase()}`;
    const value = settings.secret(key) ?? variable(name);
    if (!value) throw settings.error(`${key} is missing.`, `Set it in clouds.yaml or secure.yaml, or set ${name}.`);
    if (/[\r\n]$/.test(value)) settings.warn(`${key} ends in a line break, which is taken as part of it.`);
    return value;
  };
  const type = authType(settings);
  if (type === 'none') return { type };
  if (type === 'http_basic') return { type, username: required(settings, 'username'), password: secret('password') };
  if (type === 'admin_token') return { type, token: secret('token').trim() };

  const url = keystoneUrl(settings);
  if (type === 'token') return { type, url, token: secret('token').trim(), scope: scope(settings) };
  if (type === 'password') {
    return { type, url, user: user(settings), password: secret('password'), scope: scope(settings) };
  }
  // An application credential carries its own project, and Keystone refuses a login that also gives a scope.
  const name = settings.text('application_credential_id') ? undefined : settings.text('application_credential_name');
  const credential = name ? { name, user: user(settings) } : { id: required(settings, 'application_credential_id') };
  return { type, url, credential, secret: secret('application_credential_secret') };
}

function authType(settings: Settings): Auth['type'] {
  const written = settings.text('auth_type');
  if (written === undefined) {
    if (settings.secret('password')) return 'password';
    if (settings.secret('token')) return 'token';
    const credential = settings.text('application_credential_id') ?? settings.text('application_credential_name');
    return credential ? 'application_credential' : 'password';
  }
  const type = AUTH_TYPES.get(written.toLowerCase());
  if (type) return type;
  throw settings.error(
    `auth_type ${written} is not supported.`,
    'Use an application credential (v3applicationcredential), a token (v3token) or a password with Keystone v3.',
  );
}

function required(settings: Settings, key: string): string {
  const value = settings.text(key);
  if (value) return value;
  throw settings.error(
    `${key} is missing.`,
    `Set it under the cloud's "auth", or as OS_${key.toUpperCase()} in an openrc.`,
  );
}

function keystoneUrl(settings: Settings): string {
  const url = settings.url('auth_url') ?? required(settings, 'auth_url');
  if (/\/v2(\.0)?$/.test(url)) {
    throw settings.error('auth_url is for Keystone v2, and v3 is needed.', 'End it in /v3, and set user_domain_name.');
  }
  return url.replace(/(\/v3(\.\d+)?(\/auth\/tokens)?)?$/, '/v3');
}

function reference(settings: Settings, prefix: string): Reference | undefined {
  const id = settings.text(`${prefix}_id`);
  const name = settings.text(`${prefix}_name`);
  return id ? { id } : name ? { name } : undefined;
}

function domainOf(settings: Settings, owner: 'user' | 'project'): Reference {
  return (
    reference(settings, `${owner}_domain`) ??
    reference(settings, 'domain') ??
    reference(settings, 'default_domain') ?? { id: settings.text('default_domain') ?? 'default' }
  );
}

function user(settings: Settings): InDomain {
  const id = settings.text('user_id');
  return id ? { id } : { name: required(settings, 'username'), domain: domainOf(settings, 'user') };
}

function scope(settings: Settings): object | undefined {
  const project = reference(settings, 'project');
  const domain = reference(settings, 'domain');
  const trust = settings.text('trust_id');
  const scopes = [
    project && { project: 'id' in project ? project : { ...project, domain: domainOf(settings, 'project') } },
    !project && domain && { domain },
    trust && { 'OS-TRUST:trust': { id: trust } },
    settings.text('system_scope') && { system: { all: true } },
  ].filter((candidate) => typeof candidate === 'object');
  if (scopes.length <= 1) return scopes[0];
  throw settings.error('it has more than one scope.', 'Keep one of project, domain, trust_id and system_scope.');
}
